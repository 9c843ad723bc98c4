# @package _global_
model:
  name: dense_unet
  method: {}
  network:
    encoder: densenet201.tv_in1k
    pretrained: true # ImageNet weights, downloaded once from huggingface.co
  sampling:
    crop: [352, 480] # rows and columns of a training sample; this is the whole image
  augmentation:
    rotation_deg: 8
    shear_deg: 2
    shift_mm: 1.5
    stretch_share: 0.5
    depth_stretch: [0.8, 1.4]
    photometric: true
  optimiser:
    lr: 1.0e-3
    weight_decay: 0.01
    schedule: cosine
  phantoms: null # see ribbon.yaml

trainer:
  epochs: 40
  steps_per_epoch: null
  samples_per_image: 4
  batch_size: 8
  patience: null
