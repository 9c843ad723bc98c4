# @package _global_
# A narrow ribbon from nothing in a few minutes: enough to see everything work, not to measure patients.
defaults:
  - override /model: ribbon

name: demo
baselines: [dual_dp, calex]
model:
  network: { widths: [8, 16, 24, 32] }
  phantoms: { count: 300, pretrain_count: 300, pretrain_steps: 700, pretrain_batch_size: 8, pretrain_lr: 1.0e-2 }
trainer:
  max_epochs: 2
  samples_per_image: 12
  batch_size: 16
