mode: offline # online uploads while training
project: cimtnet
entity: null
pictures: false # overlays of the worst test images
artifact: false # each fold's weights
