"""Tiny Wan models of the real classes, as folders that load like the published ones."""

from pathlib import Path

from rushes.schemas.wan_names import TINY_2_1, TINY_2_2
from rushes.trainers.wan.files import fetch

__all__ = ["TINY_2_1", "TINY_2_2", "other_tiny_wan", "tiny_wan"]


def tiny_wan(name: str = TINY_2_1) -> Path:
    """Made once, in the cache. Do not write in it."""
    return fetch(name)


def other_tiny_wan(folder: Path, name: str = TINY_2_1) -> Path:
    """The same shapes with other weights."""
    from rushes.trainers.wan.tiny import save_tiny_wan

    save_tiny_wan(folder, name, seed=1)
    return folder
