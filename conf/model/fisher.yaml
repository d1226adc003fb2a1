# Fisher's linear discriminant.
kind: estimator
method: fisher
