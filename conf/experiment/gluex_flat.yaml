# @package _global_
# A quality that keeps the same share of the photons at every energy and distance from a track.
defaults:
  - gluex

dataset:
  derived:
    distance: Alt$(track_distance, 250)
  train_on_variations: false

# Soft photons count here, and a clock that drifts would lose them. So only relative times go in.
features:
  exclude: [speedSh, delay, soft_delay, latest_delay]
  sets:
    blocks:
      [log(block_energy), block_share, block_delay - delay, block_radial, block_azimuthal, block_u,
       block_step_x, block_step_y]

target:
  flat_in: [energy, distance]
  flat_for: signal
