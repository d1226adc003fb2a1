"""Networks on a variable number of hits."""
