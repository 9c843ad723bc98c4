out: model
trainable: false
