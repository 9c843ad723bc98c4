early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val/cimt_error_um
  patience: 30
  strict: false # with data.split=all there is no validation
