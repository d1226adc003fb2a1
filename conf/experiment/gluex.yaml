# @package _global_
# The recommended recipe: a network on the shape and timing of the shower itself.
defaults:
  - override /dataset: gluex
  - override /features: gluex_calorimeter
  - override /model: gluex_network

dataset:
  # Photons next to a track are rare and look dirty. Unless they count for more in training, the
  # efficiency there drops, and so comes to depend on the reaction. No metric uses this weight.
  training_weight: if(${dataset.labels}_type == 0 && Alt$(track_distance, 99) < 14 && energy > 0.8, 8, 1)
