"""Shapes, textures and surfaces: what every object is made of."""
