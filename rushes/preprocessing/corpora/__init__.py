"""Readers that turn the files of a corpus or a list into pieces of footage."""
