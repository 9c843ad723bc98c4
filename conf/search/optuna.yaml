# @package _global_
# Minimises validation CIMT error. One fold's validation images are another's test images, so a fifth of
# the patients is locked out of every fold, to score the winner on.
defaults:
  - override /hydra/sweeper: optuna

data:
  locked_share: 0.2

hydra:
  sweeper:
    direction: minimize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      model.optimiser.lr: tag(log, interval(2e-4, 5e-3))
      model.optimiser.weight_decay: choice(0.0, 0.02, 0.1)
