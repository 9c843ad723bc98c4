"""Tracings that were made elsewhere: contour files, masks and annotations, and which scan each belongs to."""
