"""A scan's scale: where it comes from, the depth ruler, and the checks on a batch."""
