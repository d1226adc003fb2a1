# A random forest of 100 trees.
kind: estimator
method: random_forest
max_rows: 100000
