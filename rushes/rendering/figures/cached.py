"""The body model's file in the cache."""

from pathlib import Path

from rushes.storage.cache import cached_arrays

BODY_MODEL_NAME = "anny-body-2"
"""Any change to what `derivation` makes needs a new name."""


def ensure_body_model() -> Path:
    def derive() -> object:
        from rushes.rendering.figures.derivation import derive_body_model

        return derive_body_model()

    return cached_arrays(BODY_MODEL_NAME, "Building the body model from anny's data", derive)
