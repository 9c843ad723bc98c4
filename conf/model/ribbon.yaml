# @package _global_
model:
  name: ribbon
  method:
    min_confidence: 0.5 # where to stop tracing
  network:
    widths: [16, 32, 48, 64]
  sampling:
    thicken: 0.25 # the share of real strips whose media is widened
  augmentation:
    rotation_deg: 12
    shear_deg: 5
    shift_mm: 3
    depth_stretch: [0.72, 1.7]
    photometric: true
  optimiser:
    lr: 1.5e-3
    weight_decay: 0.02
    schedule: cosine
  phantoms:
    share: 0.5 # of each batch, beside the data set's scans
    count: 1500
    pretrain_steps: 8000 # on phantoms alone, once for all folds
    pretrain_count: 4000
    pretrain_lr: 4.0e-3

trainer:
  epochs: 3
  steps_per_epoch: 300
  samples_per_image: 1 # sets the length of an epoch when steps_per_epoch is null
  batch_size: 16
  patience: null
