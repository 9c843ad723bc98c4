mode: offline # online uploads while training
project: cimtnet
entity: null
pictures: false # overlays of the worst test images
artifact: false # each fold's weights
wandb:
  _target_: pytorch_lightning.loggers.WandbLogger
  mode: ${..mode}
  project: ${..project}
  entity: ${..entity}
