"""Turning what a renderer draws into a sample's files, and checking its geometry."""
