"""The two-stage dilated UNet, after CREATIS. Its loss is that of `mask`."""
