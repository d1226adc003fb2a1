# The JUNO paper's grid over the depth of the trees.
model: bdt
sampler: grid
prune: false  # the plot of score and trees against depth needs every point
space:
  model.max_depth: {low: 5, high: 13}
