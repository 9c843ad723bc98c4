"""A folder for each learned model: its method, its network, its samples and its loss."""
