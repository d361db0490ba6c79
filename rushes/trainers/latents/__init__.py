"""Wan latents and text embeddings, cached beside a dataset."""
