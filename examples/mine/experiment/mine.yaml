# @package _global_
defaults:
  - override /model: mask
  - override /callbacks: early_stopping
  - override /logger: [wandb, tensorboard]

name: mine
model:
  network: { _target_: mynet.Net, width: 16 }
  loss: { _target_: mynet.SoftDice }
  optimiser: { _target_: torch.optim.RAdam, lr: 0.02 }
  schedule: { _target_: torch.optim.lr_scheduler.ExponentialLR, gamma: 0.8 }
  sampling: { crop: [128, 96] }
  augmentation:
    photometric:
      blur: { _target_: albumentations.GaussianBlur, p: 0.2 }

trainer:
  max_epochs: 4
  steps_per_epoch: 100
  gradient_clip_val: 1.0

callbacks:
  early_stopping: { patience: 2 }
  timer: { _target_: pytorch_lightning.callbacks.Timer, duration: "00:01:00:00" }
