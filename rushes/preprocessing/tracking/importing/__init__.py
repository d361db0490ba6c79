"""Tracks that were computed elsewhere."""
