"""An existing score as a model."""
