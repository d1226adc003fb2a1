"""Regression and classification: the encoding, loss, metrics and plots of each."""
