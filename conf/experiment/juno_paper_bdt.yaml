# @package _global_
# The BDT of Gavrikov, Malyshkin and Ratnikov (2022).
defaults:
  - override /dataset: juno
  - override /features: juno_bdt16
  - override /model: juno_paper_bdt

target:
  scale: linear
