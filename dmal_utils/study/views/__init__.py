"""What a person sees: notes, plots and the expert's form."""
