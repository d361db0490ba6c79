"""The default 3D head: its bases, and where face points lie on it."""
