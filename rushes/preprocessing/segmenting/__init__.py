"""Dividing a source into clips."""
