# @package _global_
defaults:
  - /photometric@model.augmentation.photometric: default
  - _self_

model:
  name: ribbon
  method:
    min_confidence: 0.8 # where to stop tracing
  network:
    _target_: cimtnet.models.ribbon.network.networks
    widths: [16, 32, 48, 64]
  sampling:
    _target_: cimtnet.models.ribbon.samples.stages
  loss:
    _target_: cimtnet.models.ribbon.loss.RibbonLoss
  augmentation:
    rotation_deg: 12
    shear_deg: 5
    shift_mm: 3
    # Always, and widely: a reader's tracings pull towards the usual thickness, and thick walls would read thin.
    stretch_share: 1.0
    depth_stretch: [0.65, 2.0]
    painted_disease: 0.65 # the share of real scans that gain a bulb, a plaque, or an end that leaves the plane
    drawn_lines: 0.12 # the share that gain a scanner's own tracing, or an ECG
    bold_marks: 0.2 # of the others, the share that gain thick lines, a label or a tint on the wall
    photometric:
      degraded: # so that the network learns how far to trust itself
        _target_: albumentations.OneOf
        p: 0.2
        transforms:
          - { _target_: albumentations.GaussNoise, std_range: [0.02, 0.13] }
          - { _target_: albumentations.GaussNoise, std_range: [0.03, 0.16], mean_range: [0.05, 0.15], noise_scale_factor: 0.15 }
          - { _target_: albumentations.GaussianBlur, sigma_limit: [1, 4.5], blur_limit: 0 }
          - { _target_: albumentations.RandomBrightnessContrast, brightness_limit: [-0.22, -0.04], contrast_limit: 0 }
          - { _target_: albumentations.RandomBrightnessContrast, brightness_limit: 0, contrast_limit: [0.5, 4] }
          - { _target_: albumentations.ImageCompression, quality_range: [6, 30] }
  optimiser:
    _target_: torch.optim.AdamW
    lr: 2.0e-3
    weight_decay: 0.02
  schedule:
    _target_: cimtnet.training.schedules.warm_cosine
  phantoms:
    share: 0.5 # of each batch, beside the data set's scans
    count: 1000
    augmentation:
      rotation_deg: 12
      shear_deg: 5
      shift_mm: 3
      stretch_share: 0.4
      depth_stretch: [0.6, 1.8]
      drawn_lines: ${model.augmentation.drawn_lines}
      photometric: ${model.augmentation.photometric}
    pretrain_steps: 12000 # on phantoms alone, once for all folds
    pretrain_count: 6000
    pretrain_lr: 5.0e-3
    pretrain_batch_size: 16

# Brief, with large batches: shown each scan many more times, the network learns the reader's slips by heart.
trainer:
  max_epochs: 2
  steps_per_epoch: null
  samples_per_image: 40 # sets the length of an epoch when steps_per_epoch is null
  batch_size: 32
