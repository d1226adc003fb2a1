# @package _global_
# The recommended recipe: learn the correction to a count of p.e., then calibrate the bias away.
defaults:
  - override /dataset: juno
  - override /features: juno_fitted
  - override /model: mlp

dataset:
  fitted: true
target:
  ratio_to: light
  calibrate: true
