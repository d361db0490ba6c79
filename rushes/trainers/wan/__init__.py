"""Wan's pretrained parts, as diffusers publishes them."""
