# @package _global_
# The model in the package: ribbon on phantoms and every frame of the data set. `make ship` rebuilds it.
defaults:
  - override /model: ribbon
  - override /logger: csv

name: shipped
data:
  root: data/cyprus
  split: all
