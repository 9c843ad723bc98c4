defaults: [cubs]

root: data/phantoms
