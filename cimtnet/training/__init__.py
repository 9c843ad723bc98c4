"""Samples, losses and the Lightning objects that fit a model."""
