"""Training sets for controllable video diffusion."""
