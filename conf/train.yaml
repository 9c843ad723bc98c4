defaults:
  - _self_
  - data: cubs
  - trainer: default
  - model: ribbon
  - callbacks: null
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
reader: null # whose habit the run answers in by default; null is the reference's, and "truth" the interfaces
baselines: [] # classical methods scored beside the network

paths:
  output_dir: <fold> # for callbacks and loggers: becomes the fold's folder when that fold starts

# Every fold has these. The groups of the same names add to them.
callbacks:
  best_checkpoint:
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    monitor: val/cimt_error_um
    mode: min
    save_weights_only: true
    save_on_train_epoch_end: false
  last_checkpoint:
    _target_: pytorch_lightning.callbacks.ModelCheckpoint
    save_on_train_epoch_end: true
  learning_rate:
    _target_: pytorch_lightning.callbacks.LearningRateMonitor
    logging_interval: step
logger:
  csv:
    _target_: pytorch_lightning.loggers.CSVLogger
    save_dir: ${paths.output_dir}
    name: csv

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
