"""The body model's file in the cache."""

import logging
from pathlib import Path

from rushes.storage.cache import cache_folder
from rushes.storage.files import atomic_path

BODY_MODEL_NAME = "anny-body-2"
"""Any change to what `derivation` makes needs a new name."""


def ensure_body_model() -> Path:
    """Derive the model from the `anny` package's data, the first time."""
    path = cache_folder() / f"{BODY_MODEL_NAME}.npz"
    if not path.exists():
        import numpy as np

        from rushes.rendering.figures.derivation import derive_body_model

        logging.getLogger("rushes").info("Building the body model from anny's data, once, into %s", path)
        model = derive_body_model()
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(model))
    return path
