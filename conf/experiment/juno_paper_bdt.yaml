# @package _global_
# The BDT of Gavrikov, Malyshkin and Ratnikov (2022). What they leave open has XGBoost's default.
defaults:
  - override /dataset: juno
  - override /features: juno_bdt16
  - override /model: bdt

model:
  max_depth: 10
  learning_rate: 0.08
  n_estimators: 3000
  patience: 5
  stop_on: mape
  subsample: 1
  min_child_weight: 1
  l2: 1
