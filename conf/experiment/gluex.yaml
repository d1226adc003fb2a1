# @package _global_
# The recommended recipe: a network on the shower's own blocks, and on its shape and timing.
defaults:
  - override /dataset: gluex
  - override /features: gluex_calorimeter
  - override /model: gluex_sets

dataset:
  blocks: true
  # Otherwise it trusts the clock, and loses twice as many photons when that is early.
  train_on_variations: [early, late]

features:
  sets:
    # With other clusters' blocks, it would measure isolation instead.
    blocks:
      [log(block_energy), block_share, block_delay, block_radial, block_azimuthal, block_u,
       block_step_x, block_step_y]
