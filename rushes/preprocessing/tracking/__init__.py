"""Fitting the head to a clip."""
