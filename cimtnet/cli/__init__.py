"""The commands: options in, objects out."""
