"""Any network from an image to the logits of the wall's mask."""
