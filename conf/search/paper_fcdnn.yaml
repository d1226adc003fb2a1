# The space in which the JUNO paper found its network.
model: fcdnn
trials: 50
space:
  model.first_width: {low: 1, high: 512}
  model.width: {low: 1, high: 512}
  model.depth: {low: 2, high: 33}  # the first layer and 1 to 32 more
  model.activation: {choices: [relu, elu, selu]}
  model.optimizer: {choices: [adam, rmsprop, sgd]}
  model.learning_rate: {low: 1.0e-4, high: 1.0e-2, log: true}
  model.schedule: {choices: [constant, exponential]}
  model.init: {choices: [normal, lecun_normal, uniform]}
