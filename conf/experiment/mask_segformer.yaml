# @package _global_
defaults:
  - override /model: mask

name: mask_segformer
model:
  network:
    architecture: Segformer
    encoder: mit_b0
    pretrained: true
