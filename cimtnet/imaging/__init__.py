"""Image operations that methods share."""
