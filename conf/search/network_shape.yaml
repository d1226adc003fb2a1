# Depth, width and activation of a network.
model: mlp
trials: 20
space:
  model.depth: {low: 1, high: 6}
  model.width: {choices: [16, 32, 64, 128, 256]}
  model.activation: {choices: [relu, elu, silu, tanh]}
