"""Captions from a vision-language model."""
