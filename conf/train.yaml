defaults:
  - _self_
  - data: cubs
  - trainer: default
  - model: ribbon
  - logger: wandb
  - experiment: null
  - launcher: null
  - search: null
  - override hydra/job_logging: none

name: ${model.name} # groups the runs in wandb
out: null # the run folder; null names one under runs/ after the overrides
fold: null # null trains every fold
seed: 0
init: null # a run folder, or "default", whose weights to start from
baselines: [] # classical methods scored beside the network

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
