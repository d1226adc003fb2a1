"""Using recolab on a file outside a run: predicting, evaluating, and writing a first config."""
