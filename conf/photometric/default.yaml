# Any of albumentations' pixel-level transforms, applied in this order. null drops one.
gamma:
  _target_: albumentations.RandomGamma
  gamma_limit: [55, 160]
  p: 0.6
brightness:
  _target_: albumentations.RandomBrightnessContrast
  brightness_limit: [-0.02, 0.12]
  contrast_limit: [-0.45, 0.4]
  p: 0.6
lost_detail:
  _target_: albumentations.OneOf
  p: 0.2
  transforms:
    - _target_: albumentations.Downscale
      scale_range: [0.55, 0.9]
      interpolation_pair: { downscale: 1, upscale: 1 } # linear
    - _target_: albumentations.ImageCompression
      quality_range: [40, 90]
