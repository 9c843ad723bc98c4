# Each model's file sets epochs, steps_per_epoch, samples_per_image, batch_size (a device) and patience.
accelerator: auto # cpu or cuda
devices: 1 # more trains with DDP
precision: auto # bf16 where the hardware has it; or 32-true, bf16-mixed, 16-mixed
workers: null # processes that cut samples; null shares out the cores
