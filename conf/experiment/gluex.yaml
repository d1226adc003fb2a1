# @package _global_
# The recommended recipe: a network on all shape and timing variables.
defaults:
  - override /dataset: gluex
  - override /features: gluex_all
  - override /model: gluex_network

dataset:
  # Photons next to a track are rare and look dirty. Unless they count for more in training, the
  # efficiency there drops, and so comes to depend on the reaction. No metric uses this weight.
  training_weight: if(${dataset.labels}_type == 0 && track_distance < 14 && energy > 0.8, 8, 1)
