"""Run folders: reading, upgrading, exporting and ranking them."""
