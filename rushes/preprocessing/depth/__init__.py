"""Depth and cameras for ordinary video."""
