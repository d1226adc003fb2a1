"""Making a classifier's efficiency the same at every mass, or in up to three variables."""
