# @package _global_
# The model in the package: ribbon on phantoms, every traced frame, and real cross-sections. `make ship` rebuilds it.
defaults:
  - override /model: ribbon
  - override /logger: csv

name: shipped
reader: truth
data:
  root: data/cyprus
  split: all
  habit: cyprus
  cross_sections: data/transverse
  cross_sections_mm_per_px: 0.06
model:
  phantoms: { share: 0.7, count: 6000 }
trainer:
  max_epochs: 1
  steps_per_epoch: 1000
