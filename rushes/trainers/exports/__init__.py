"""Datasets in the layouts that other trainers read."""
