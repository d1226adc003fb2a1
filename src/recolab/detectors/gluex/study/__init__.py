"""The paper's checks of a trained classifier."""
