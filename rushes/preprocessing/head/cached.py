"""The default head's file in the cache."""

import logging
from pathlib import Path

from rushes.storage.cache import cache_folder
from rushes.storage.files import atomic_path

HEAD_MODEL_NAME = "anny-head-1"
"""Stored tracks name their model, so any change to the mesh or its modes needs a new name."""
ANNY_VERSION = "0.6.2"


def ensure_head_model() -> Path:
    """Derive the bases from the `anny` package's data, the first time."""
    path = cache_folder() / f"{HEAD_MODEL_NAME}.npz"
    if not path.exists():
        import numpy as np

        from rushes.preprocessing.head.anny_bases import build_head_model

        logging.getLogger("rushes").info("Building the head model from anny's data, once, into %s", path)
        head = build_head_model()
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(head))
    return path
