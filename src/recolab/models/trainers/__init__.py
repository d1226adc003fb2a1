"""One module per kind of model, each with `train(settings, problem, seed, report)`."""
