# @package _global_
# Ribbon from nothing in a few minutes: enough to see everything work, not to measure patients.
defaults:
  - override /model: ribbon

name: demo
baselines: [dual_dp, calex]
model:
  phantoms: { count: 300, pretrain_count: 300, pretrain_steps: 700 }
trainer:
  max_epochs: 2
  samples_per_image: 16
