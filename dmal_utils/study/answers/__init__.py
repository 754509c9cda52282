"""The experts' answers: the log, its file, and the question sheet."""
