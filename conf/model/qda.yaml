# The quadratic discriminant: one Gaussian for each class.
kind: estimator
method: qda
