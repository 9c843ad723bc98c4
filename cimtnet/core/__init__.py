"""Scans, walls, the method interface and the measures."""
