tensorboard:
  _target_: pytorch_lightning.loggers.TensorBoardLogger
  save_dir: ${paths.output_dir}
  name: ""
  version: tensorboard # fixed, so that a resumed fold goes on in the same curves
  default_hp_metric: false
