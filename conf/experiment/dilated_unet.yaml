# @package _global_
defaults:
  - override /model: dilated_unet
