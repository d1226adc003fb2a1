# @package _global_
# The recommended recipe: a network on all shape and timing variables.
defaults:
  - override /dataset: gluex
  - override /features: gluex_all
  - override /model: mlp
