# @package _global_
# The experiment's network on the paper's eight variables.
defaults:
  - override /dataset: gluex
  - override /features: gluex_eight
  - override /model: gluex_deployed
