"""Metrics and fits as plain numbers, and the plots that show them."""
