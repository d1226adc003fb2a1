# @package _global_
# The network of Gavrikov, Malyshkin and Ratnikov (2022).
defaults:
  - override /dataset: juno
  - override /features: juno_fcdnn30
  - override /model: fcdnn

target:
  scale: linear
