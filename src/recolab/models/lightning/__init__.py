"""The training that all networks share."""
