"""The soft dark patch under an actor, which keeps feet on the floor where no sun casts a shadow."""

from typing import Any

import cv2
import numpy as np

from rushes.rendering.gl.resources import Resources
from rushes.schemas.arrays import Floats

CELLS = 400
CELL_M = 0.035
LAYERS = ((0.08, 0.065, 2.2), (0.8, 0.28, 3.0))
"""For soles and for legs: the height over which their effect fades, its blur, and its strength."""


class ContactShade:
    def __init__(self, resources: Resources, floor_m: Floats) -> None:
        self._floor_m = floor_m
        self._map = resources.texture((CELLS, CELLS), 4, "f1", np.full((CELLS, CELLS, 4), 255, np.uint8), smooth=True)
        self.uniforms: dict[str, Any] = {"contact_map": self._map, "contact_span": CELLS * CELL_M}

    def follow(self, points_m: Floats) -> None:
        offsets_m = points_m - self._floor_m
        offsets_m = offsets_m[np.abs(offsets_m).max(axis=1) < (CELLS / 2 - 1) * CELL_M]
        cells = (offsets_m[:, ::2] / CELL_M + CELLS / 2).astype(np.intp)
        lowest_m = np.full(CELLS * CELLS, 10, np.float32)
        np.minimum.at(lowest_m, cells[:, 1] * CELLS + cells[:, 0], np.abs(offsets_m[:, 1], dtype=np.float32))
        # Closes the gaps between the vertices of a coarse mesh.
        filled_m = cv2.morphologyEx(lowest_m.reshape(CELLS, CELLS), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        light = np.ones((CELLS, CELLS), np.float32)
        for fade_m, blur_m, strength in LAYERS:
            nearness = 1 / (1 + np.square(np.asarray(filled_m) / fade_m))
            light *= np.exp(-strength * cv2.GaussianBlur(nearness * (filled_m < 10), (0, 0), blur_m / CELL_M))
        light[[0, -1]] = light[:, [0, -1]] = 1  # The rim repeats over the rest of the floor.
        self._map.write(cv2.cvtColor((light * 255 + 0.5).astype(np.uint8), cv2.COLOR_GRAY2RGBA))
