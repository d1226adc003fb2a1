# Least squares with a small ridge, or logistic regression.
kind: linear
