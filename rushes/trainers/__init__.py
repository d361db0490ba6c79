"""The loader, the latent cache, the two models, sampling and metrics."""
