"""A baseline and a model that register with cimtnet."""
