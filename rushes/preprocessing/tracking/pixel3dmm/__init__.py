"""Pixel3DMM: running the user's checkout, and reading what it writes."""
