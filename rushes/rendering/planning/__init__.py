"""Scene plans: drawing them from a seed, and settling them in an environment."""
