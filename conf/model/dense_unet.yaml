# @package _global_
defaults:
  - /photometric@model.augmentation.photometric: default
  - _self_

model:
  name: dense_unet
  method: { rows: 352, columns: 480 }
  network:
    _target_: cimtnet.models.dense_unet.network.networks
    encoder: densenet201.tv_in1k # or any encoder of timm or smp
    pretrained: true # ImageNet weights, downloaded once from huggingface.co
  sampling:
    _target_: cimtnet.models.mask.samples.stages
    size: ["${model.method.rows}", "${model.method.columns}"]
    crop: [352, 480] # rows and columns of a training sample; this is the whole image
  loss:
    _target_: cimtnet.models.mask.loss.BcePlusDice
  augmentation:
    rotation_deg: 8
    shear_deg: 2
    shift_mm: 1.5
    stretch_share: 0.5
    depth_stretch: [0.8, 1.4]
  optimiser:
    _target_: torch.optim.AdamW
    lr: 1.0e-3
    weight_decay: 0.01
  schedule:
    _target_: cimtnet.training.schedules.warm_cosine
  phantoms: null # see ribbon.yaml

trainer:
  max_epochs: 40
  steps_per_epoch: null
  samples_per_image: 4
  batch_size: 8
