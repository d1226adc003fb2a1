# The root of every run. Defaults and types stand in recolab/config/schema.py,
# recolab/data/dataset.py and each model's settings.py; `recolab train --cfg` prints them all.
defaults:
  - _self_
  - dataset: table
  - features: all_columns
  - model: bdt
  - experiment: null
  - search: null

hydra:
  sweep:
    dir: mlruns/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
