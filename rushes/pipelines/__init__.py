"""Recipes as lists of stages, the runners, and resume."""
