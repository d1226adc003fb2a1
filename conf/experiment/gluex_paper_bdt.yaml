# @package _global_
# Boosted trees on the paper's eight variables. The paper does not give their settings.
defaults:
  - override /dataset: gluex
  - override /features: gluex_eight
  - override /model: bdt
