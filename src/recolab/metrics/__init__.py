"""Predictions beside the truth, and the numbers made from them."""
