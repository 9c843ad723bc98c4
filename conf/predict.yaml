out: results/predictions
