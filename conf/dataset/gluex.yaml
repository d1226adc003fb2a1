# Without `path`, the ω events in the package are used. docs/gluex_reference.md lists every key.
_target_: recolab.detectors.gluex.GlueX
name: gluex
labels: truth

# How a real detector drifts. A block without energy is dark, as is one below the threshold.
variations:
  late: {hit_time: hit_time + 0.5}
  early: {hit_time: hit_time - 0.5}
  smeared: {hit_time: hit_time + 0.3 * gauss(), track_time: track_time + 0.3 * gauss()}
  high_gain: {hit_energy: 1.05 * hit_energy}
  low_gain: {hit_energy: 0.95 * hit_energy * (0.95 * hit_energy > 0.012)}
  dead_blocks: {hit_energy: "hit_energy * (hash(hit_row, hit_col) % 50 != 0)"}
