"""A user's own network."""
