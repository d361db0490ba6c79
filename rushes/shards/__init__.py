"""Writing, indexing, reading and verifying datasets."""
