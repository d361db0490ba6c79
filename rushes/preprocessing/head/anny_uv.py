"""Texture coordinates of the default head."""

from types import SimpleNamespace

import numpy as np

from rushes.preprocessing.head.anny_bases import HELPER_PARTS, head_surface, unit_eyeball
from rushes.preprocessing.head.anny_data import AnnyData
from rushes.preprocessing.head.cached import HEAD_MODEL_NAME
from rushes.schemas.arrays import Floats
from rushes.storage.cache import cached_arrays


def default_head_uv() -> Floats:
    """(F, 3, 2) in MakeHuman's layout, which the head shares with a whole body."""
    with np.load(cached_arrays(f"{HEAD_MODEL_NAME}-uv", "Reading the head's UV layout", _derive)) as stored:
        return np.asarray(stored["corner_uv"])


def _derive() -> SimpleNamespace:
    data = AnnyData()
    by_quad = {
        tuple(quad): uv for group in ("body", *HELPER_PARTS) for quad, uv in zip(*data.quads(group), strict=True)
    }
    quads = np.array([by_quad[tuple(quad)] for quad in head_surface(data)[0]])
    pieces = [quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]
    ball, triangles, _ = unit_eyeball()
    disc = ball[:, :2] / (1 + ball[:, 2:])  # Stereographic, so that the part behind the equator does not fold over.
    for side in "lr":  # Our eyeballs take the place of MakeHuman's.
        island = data.quads(f"helper-{side}-eye")[1].reshape(-1, 2)
        pieces.append(island.min(axis=0) + np.ptp(island, axis=0) * (disc[triangles] / np.abs(disc).max() + 1) / 2)
    return SimpleNamespace(corner_uv=np.concatenate(pieces).astype(np.float32))
