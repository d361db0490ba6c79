"""Where the plates appear against where they should, explained as a shift, a zoom and a lag."""

from typing import NamedTuple

import cv2
import numpy as np

from rushes.schemas.arrays import Floats, Ints

MIN_PLATE_PIXELS = 100
MAX_SCATTER_PX = 0.7
"""Root mean square, in one picture. Rounding outlines to whole pixels alone can give 0.5."""
MIN_FOUND_SHARE = 0.8


class Alignment(NamedTuple):
    shift_px: Floats
    """Right and down."""
    zoom: float
    """The error of the focal length, as a share of it."""
    lag_frames: float
    scatter_px: Floats
    """(C, T) what is left unexplained. Infinite where the plates were not found."""


def plate_centres_px(plates: Ints, coverage: Floats | None = None) -> Floats:
    """The centroid of each number from 1 up, as (x, y) from the picture's middle."""
    rows, columns = np.nonzero(plates)
    numbers, (height, width) = plates[rows, columns] - 1, plates.shape
    weights = np.ones(len(rows)) if coverage is None else coverage[rows, columns]
    sums = [np.bincount(numbers, weights * (at + 0.5)) for at in (columns - width / 2, rows - height / 2)]
    return np.stack(sums, axis=-1) / np.bincount(numbers, weights)[:, None]


def offsets_px(coverage: Floats, expected_px: Floats) -> Floats:
    """From each expected centre to the nearest patch. NaN for a plate whose patch is nearer to another."""
    with_rims = cv2.dilate((coverage > 0.5).astype(np.uint8), np.ones((3, 3)))
    _, patches, figures, _ = cv2.connectedComponentsWithStats(with_rims)
    found_px = plate_centres_px(np.asarray(patches, int), coverage)[figures[1:, cv2.CC_STAT_AREA] >= MIN_PLATE_PIXELS]
    if not len(found_px):
        return np.full_like(expected_px, np.nan)
    distances_px = np.linalg.norm(found_px - expected_px[:, None], axis=-1)
    nearest = distances_px.argmin(axis=1)
    is_mutual = distances_px.argmin(axis=0)[nearest] == np.arange(len(nearest))
    return np.where(is_mutual[:, None], found_px[nearest] - expected_px, np.nan)


def fit_alignment(offsets: Floats, expected_px: Floats, velocities_px: Floats) -> Alignment | None:
    """From arrays of (C, T, plates, 2). None if no camera can be explained so.

    A camera that points the wrong way is left out, worst first. So are the first and last frames, at which a camera
    that runs late or early stands still.
    """
    terms = np.stack(np.broadcast_arrays([1, 0], [0, 1], expected_px, -velocities_px), axis=-1)
    is_found = np.isfinite(offsets)
    has_plates = is_found.mean(axis=(2, 3)) >= MIN_FOUND_SHARE
    cameras: list[int] = np.flatnonzero(has_plates[:, 1:-1].all(axis=1)).tolist()

    def fitted(chosen: list[int]) -> Alignment:
        used = is_found[chosen, 1:-1]
        errors = np.linalg.lstsq(terms[chosen, 1:-1][used], offsets[chosen, 1:-1][used], rcond=None)[0]
        squares = np.nansum((offsets - terms @ errors) ** 2, axis=(2, 3))
        scatter_px = np.sqrt(squares / np.maximum(is_found[..., 0].sum(axis=2), 1))
        return Alignment(errors[:2], float(errors[2]), float(errors[3]), np.where(has_plates, scatter_px, np.inf))

    def worst_px(chosen: list[int]) -> float:
        return float(fitted(chosen).scatter_px[chosen, 1:-1].max())

    while cameras:
        if worst_px(cameras) <= MAX_SCATTER_PX:
            return fitted(cameras)
        if len(cameras) == 1:
            break
        cameras = min(([each for each in cameras if each != left_out] for left_out in cameras), key=worst_px)
    return None
