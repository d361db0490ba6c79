"""The default head's file in the cache."""

from pathlib import Path

from rushes.storage.cache import cached_arrays

HEAD_MODEL_NAME = "anny-head-1"
"""Stored tracks name their model, so any change to the mesh or its modes needs a new name."""
ANNY_VERSION = "0.6.2"


def ensure_head_model() -> Path:
    def derive() -> object:
        from rushes.preprocessing.head.anny_bases import build_head_model

        return build_head_model()

    return cached_arrays(HEAD_MODEL_NAME, "Building the head model from anny's data", derive)
