"""Synthetic footage."""
