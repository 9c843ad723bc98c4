# @package _global_
# Jobs side by side on this machine. Each gets its share of the cores, and the GPUs in turn.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: 2
    batch_size: 1
