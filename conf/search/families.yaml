# Trees against networks, each with its own parameters.
trials: 30
space:
  model: {choices: [bdt, mlp]}
  model.max_depth: {low: 3, high: 10, when: {model: bdt}}
  model.depth: {low: 1, high: 5, when: {model: mlp}}
  model.width: {choices: [32, 64, 128], when: {model: mlp}}
