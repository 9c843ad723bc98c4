# Any argument of Lightning's Trainer may stand here, beside these batch settings, which each model's file sets:
#   batch_size          samples a step, on each device
#   steps_per_epoch     null makes an epoch show each image samples_per_image times
workers: null # processes that cut samples; null shares out the cores

accelerator: auto # cpu or cuda
devices: 1 # more trains with DDP
num_nodes: 1 # more needs srun or torchrun
strategy: auto
precision: auto # bf16 where the hardware has it; or 32-true, bf16-mixed, 16-mixed
log_every_n_steps: 5
num_sanity_val_steps: 0
enable_model_summary: false
enable_progress_bar: null # on a terminal
