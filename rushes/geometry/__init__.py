"""Cameras, rotations and the rasteriser."""
