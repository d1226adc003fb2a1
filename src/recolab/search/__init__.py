"""Many runs at once: grids, Optuna searches and forward feature selection."""
