"""What any model's posterior offers, and the maths of looking ahead to an answer."""
