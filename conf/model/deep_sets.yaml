# A network on each hit of features.sets, pooling, and a network on the result.
kind: sets
