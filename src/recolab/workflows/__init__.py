"""One verb a file. `train` is the first to read."""
