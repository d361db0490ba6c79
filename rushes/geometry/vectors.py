"""Vectors along the last axis."""

import numpy as np

from rushes.schemas.arrays import Floats


def unit(vectors: Floats) -> Floats:
    """A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
