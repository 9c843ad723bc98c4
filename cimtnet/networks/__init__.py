"""The torch modules, their runner and their export."""
