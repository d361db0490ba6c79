"""Seeded procedural places, indoor and outdoor, that need no asset files."""
