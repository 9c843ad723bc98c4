out: report
wandb: disabled
