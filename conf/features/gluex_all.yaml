# With none named, a detector gives all that it measures: the eight, and 24 of shape and timing.
columns: []
