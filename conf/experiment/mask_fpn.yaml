# @package _global_
defaults:
  - override /model: mask

name: mask_fpn
model:
  network:
    architecture: FPN
    encoder: resnet18
    pretrained: true
