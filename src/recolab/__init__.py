"""Experiment-tracked machine learning for particle-detector reconstruction."""

from recolab.api import extract_features, load, train
from recolab.runtime.errors import InputError, RecolabError

__all__ = ["InputError", "RecolabError", "extract_features", "load", "train"]
