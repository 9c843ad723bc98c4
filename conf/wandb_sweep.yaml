# For wandb's own sweeps: set data.root below, then `wandb sweep conf/wandb_sweep.yaml` and `wandb agent ID`.
program: cimtnet
project: cimtnet
method: bayes
metric:
  name: val/cimt_error_um
  goal: minimize
parameters:
  model.optimiser.lr:
    distribution: log_uniform_values
    min: 0.0002
    max: 0.005
  model.optimiser.weight_decay:
    values: [0.0, 0.02, 0.1]
command:
  - ${env}
  - ${program}
  - train
  - experiment=ribbon
  - data.root=data/cubs
  - data.locked_share=0.2
  - fold=0
  - logger.mode=online
  - ${args_no_hyphens}
