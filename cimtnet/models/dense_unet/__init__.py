"""The DenseNet UNet, after POLITO. Its samples and loss are those of `mask`."""
