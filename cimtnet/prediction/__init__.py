"""Loading a method and measuring files with it."""
