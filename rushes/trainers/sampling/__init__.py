"""The sampler that both models share."""
