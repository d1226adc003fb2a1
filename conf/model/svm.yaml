# A support vector machine with a Gaussian kernel.
kind: estimator
method: svm
max_rows: 10000
