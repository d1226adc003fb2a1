"""MLflow: the store, runs, comparison and promotion. No other package imports it."""

from recolab.tracking import environment  # noqa: F401  (before any module imports MLflow)
