n: 200
seed: 0
out: data/phantoms
no_artery_share: 0
frames: 1
