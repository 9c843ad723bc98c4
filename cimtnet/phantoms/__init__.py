"""Simulated scans with true contours."""
