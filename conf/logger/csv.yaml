# The CSV files alone; they are written with wandb too.
defaults: [wandb]

mode: disabled
