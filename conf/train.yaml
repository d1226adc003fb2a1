# The root of every run. Defaults and types stand in recolab/config.py and recolab/data/dataset.py;
# `recolab train --cfg` prints them all.
defaults:
  - _self_
  - dataset: table
  - features: all_columns
  - model: bdt
  - experiment: null
  - search: null
  - override hydra/sweeper: recolab
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  job:
    name: recolab
    chdir: false
  sweep:
    dir: mlruns/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
