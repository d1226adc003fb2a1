space:
  model.module.width: {low: 16, high: 256, log: true}
