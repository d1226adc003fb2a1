# @package _global_
# Boosted trees on the paper's eight variables. The paper does not give their settings.
defaults:
  - override /dataset: gluex
  - override /features: gluex_eight
  - override /model: bdt

dataset:
  labels: kinematic_fit
  # Hardly an event that passes the fit lacks a track at the face, so that case cannot be learnt.
  derived:
    dtTrSh: Alt$(dtTrSh, 0)
