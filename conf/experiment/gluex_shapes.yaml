# @package _global_
# A network on variables of the shower's shape and timing, for tables that lack its blocks.
defaults:
  - override /dataset: gluex
  - override /features: gluex_calorimeter
  - override /model: gluex_network

dataset:
  train_on_variations: [early, late]
  # Photons next to a track are rare and look dirty. Unless they count for more in training, the
  # efficiency there drops, and so comes to depend on the reaction. No metric uses this weight.
  training_weight: if(${dataset.labels}_type == 0 && Alt$(track_distance, 99) < 14 && energy > 0.8, 8, 1)
