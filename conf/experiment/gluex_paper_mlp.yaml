# @package _global_
# The experiment's 8-11-1 network, with scaling that outliers cannot set.
defaults:
  - override /dataset: gluex
  - override /features: gluex_eight
  - override /model: mlp

model:
  depth: 1
  width: 11
  activation: gaussian
