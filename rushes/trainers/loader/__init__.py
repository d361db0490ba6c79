"""Batches for distributed training."""
