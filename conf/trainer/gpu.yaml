defaults: [default]

accelerator: cuda
