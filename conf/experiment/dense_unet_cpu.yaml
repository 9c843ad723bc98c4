# @package _global_
# Without a GPU: the whole network, on narrow crops around the tracing, for a short schedule.
defaults:
  - override /model: dense_unet

name: dense_unet_cpu
model:
  sampling:
    crop: [256, 128]
  optimiser:
    lr: 1.5e-3

trainer:
  max_epochs: 4
  steps_per_epoch: 110
  batch_size: 4
