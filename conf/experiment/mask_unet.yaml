# @package _global_
defaults:
  - override /model: mask

name: mask_unet
model:
  network:
    architecture: Unet
    encoder: resnet18
    pretrained: true
