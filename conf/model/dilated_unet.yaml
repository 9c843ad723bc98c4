# @package _global_
defaults:
  - /callbacks/early_stopping
  - _self_

model:
  name: dilated_unet
  method:
    stride_px: 96 # the authors use 16
  network:
    _target_: cimtnet.models.dilated_unet.network.networks
    widths: [32, 32, 32, 64, 128]
    bottleneck: 256
    dropout: 0.2
  sampling:
    _target_: cimtnet.models.dilated_unet.samples.stages
  loss:
    _target_: cimtnet.models.mask.loss.BcePlusDice
  augmentation:
    rotation_deg: 5
    shear_deg: 2
    shift_mm: 1.5
    stretch_share: 0.5
    depth_stretch: [1, 1]
    photometric: {}
  optimiser:
    _target_: torch.optim.AdamW
    lr: 5.0e-3
    weight_decay: 0.0
  schedule:
    _target_: cimtnet.training.schedules.staircase
  phantoms: null # see ribbon.yaml

trainer:
  max_epochs: 150
  steps_per_epoch: null
  samples_per_image: 27 # three windows at stride 28 over a typical tracing
  batch_size: 16
