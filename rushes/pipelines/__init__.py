"""Recipes as lists of stages, the runner, and resume."""
