# The projective likelihood: naive Bayes on binned inputs.
kind: estimator
method: likelihood
