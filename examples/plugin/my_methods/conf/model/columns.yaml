# @package _global_
model:
  name: columns
  method: {}
  network: { _target_: my_methods.training.networks, width: 16 }
  sampling: { _target_: my_methods.training.stages }
  loss: { _target_: torch.nn.CrossEntropyLoss, reduction: none }
  optimiser: { _target_: torch.optim.AdamW, lr: 1.0e-2 }
  schedule: null
  augmentation:
    rotation_deg: 5
    shear_deg: 0
    shift_mm: 2
    stretch_share: 0
    depth_stretch: [1, 1]
    photometric: null
  phantoms: null

trainer:
  max_epochs: 3
  steps_per_epoch: 100
  samples_per_image: 4
  batch_size: 8
