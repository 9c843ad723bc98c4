"""The CUBS layout, folds and phantoms."""
