"""NumPy code around networks, each seen as a function from array to array."""
