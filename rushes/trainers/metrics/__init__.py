"""The evaluation protocols, and the metrics that score them."""
