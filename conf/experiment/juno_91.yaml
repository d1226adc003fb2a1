# @package _global_
# The recipe of `juno`, for tables that hold only the paper's 91 features.
defaults:
  - override /dataset: juno
  - override /features: juno_all
  - override /model: mlp

target:
  ratio_to: AccumCharge
  calibrate: true
