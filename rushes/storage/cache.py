"""The per-user folder for files that are downloaded or derived once."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

from rushes.storage.files import atomic_path


def cache_folder() -> Path:
    return Path(os.environ.get("RUSHES_CACHE") or platformdirs.user_cache_dir("rushes"))


def cached_arrays(name: str, activity: str, derive: Callable[[], object]) -> Path:
    """An .npz of the attributes of what `derive` returns. The first time, `activity` is announced."""
    path = cache_folder() / f"{name}.npz"
    if not path.exists():
        import numpy as np

        logging.getLogger("rushes").info("%s, once, into %s", activity, path)
        arrays = vars(derive())
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return path
