"""Ribbon, our own model."""
