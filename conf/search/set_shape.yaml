# Depth and width of the network on each hit, and of the one after pooling; hit dropout.
model: deep_sets
trials: 12
space:
  model.hit_depth: {low: 1, high: 4}
  model.hit_width: {choices: [16, 32, 64]}
  model.depth: {low: 1, high: 3}
  model.width: {choices: [32, 64, 128]}
  model.hit_dropout: {choices: [0.0, 0.65]}
