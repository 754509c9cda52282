"""What the records cannot support, and covariates that may not belong."""
