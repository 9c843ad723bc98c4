"""The published methods that need no training."""
