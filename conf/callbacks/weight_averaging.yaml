# The fold keeps the average of the last epochs' weights, not the best epoch's.
swa:
  _target_: pytorch_lightning.callbacks.StochasticWeightAveraging
  swa_lrs: ${model.optimiser.lr}
