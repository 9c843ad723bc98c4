# @package _global_
# Without a GPU: half as wide or less, and a short schedule.
defaults:
  - /photometric@model.augmentation.photometric: default
  - override /model: dilated_unet

name: dilated_unet_cpu
model:
  network:
    widths: [8, 16, 16, 32, 32]
    bottleneck: 48
    dropout: 0.0
  augmentation:
    shift_mm: 4
    depth_stretch: [0.8, 1.4]
  schedule:
    _target_: cimtnet.training.schedules.warm_cosine

trainer:
  max_epochs: 4
  steps_per_epoch: 200
  batch_size: 4

callbacks:
  early_stopping: null
