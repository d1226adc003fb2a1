"""Experiment-tracked machine learning for particle-detector reconstruction."""
