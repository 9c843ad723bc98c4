# @package _global_
defaults:
  - override /model: mask

name: mask_linknet
model:
  network:
    architecture: Linknet
    encoder: mobilenetv3_large_100
    pretrained: true
