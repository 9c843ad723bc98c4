# @package _global_
defaults:
  - override /model: dense_unet
