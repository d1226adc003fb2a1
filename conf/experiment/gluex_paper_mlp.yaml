# @package _global_
# The experiment's network on the paper's eight variables.
defaults:
  - override /dataset: gluex
  - override /features: gluex_eight
  - override /model: gluex_deployed

dataset:
  labels: kinematic_fit
  # Hardly an event that passes the fit lacks a track at the face, so that case cannot be learnt.
  derived:
    dtTrSh: Alt$(dtTrSh, 0)
