# k nearest neighbours.
kind: estimator
method: knn
max_rows: 50000
