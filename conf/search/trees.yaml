# Depth, rate, sampling and regularisation of boosted trees.
model: bdt
trials: 40
space:
  model.max_depth: {low: 3, high: 10}
  model.learning_rate: {low: 0.03, high: 0.3, log: true}
  model.subsample: {low: 0.5, high: 1.0}
  model.colsample: {low: 0.3, high: 1.0}
  model.min_child_weight: {low: 0.5, high: 100.0, log: true}
  model.l2: {low: 0.1, high: 100.0, log: true}
