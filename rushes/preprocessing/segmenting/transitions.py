"""Fades, dissolves and wipes: frames that are a mixture of an earlier and a later picture."""

import numpy as np

from rushes.schemas.arrays import Bools, Floats

REACHES = (1, 2, 4, 8, 16, 25)
MIN_BLEND_CONTRAST = 0.04
"""Squared distance between the two pictures over their energy: 1 if unrelated, 0.04 if a quarter darker."""
# A small movement is nearly a blend too, so the more alike the two pictures, the purer the blend must be.
BLEND_RESIDUAL_PER_CONTRAST, MAX_BLEND_RESIDUAL = 0.3, 0.15
MAX_KEPT_ENERGY = 0.5
MIN_WIPE_CONTRAST = 0.6
MAX_WIPE_RESIDUAL = 0.04
MIN_PROGRESS_SHARE = 0.15
MARGIN_FRAMES = 1


def find_transitions(details: Floats) -> Bools:
    """`details` is (T, pixels). Only dot products between frames are needed, except to confirm a wipe."""
    count = len(details)
    gram = (details @ details.T).astype(np.float64)
    noise_energy = details.shape[1] * 1.0
    found = np.zeros(count, bool)
    for reach in REACHES:
        now = np.arange(reach, count - reach)
        before, after = now - reach, now + reach
        distance = np.maximum(gram[before, before] + gram[after, after] - 2 * gram[before, after], 1e-9)
        contrast = distance / (gram[before, before] + gram[after, after] + noise_energy)
        mix = (gram[now, after] - gram[now, before] - gram[before, after] + gram[before, before]) / distance
        is_midway = np.abs(mix - 0.5) < 0.3
        residual = (gram[now, now] - 2 * gram[now, before] + gram[before, before]) / distance - mix**2
        # Mixing two pictures washes out their detail by a known amount. Motion keeps it.
        washed_out = (1 - mix) * gram[before, before] + mix * gram[after, after] - gram[now, now]
        is_blend = (
            (contrast > MIN_BLEND_CONTRAST)
            & (residual < np.minimum(BLEND_RESIDUAL_PER_CONTRAST * contrast, MAX_BLEND_RESIDUAL))
            & (washed_out > (1 - MAX_KEPT_ENERGY) * mix * (1 - mix) * distance)
        )
        for slot in np.flatnonzero(is_midway & (is_blend | (contrast > MIN_WIPE_CONTRAST))):
            frame = int(now[slot])
            if is_blend[slot] or _patchwork_error(details, frame, reach) < MAX_WIPE_RESIDUAL * distance[slot]:
                progress = (gram[after[slot]] - gram[before[slot]]) / distance[slot]
                found[_extent(progress, frame, MIN_PROGRESS_SHARE / (2 * reach))] = True
    return found


def _patchwork_error(details: Floats, frame: int, reach: int) -> float:
    """Small if each pixel comes from either the earlier or the later picture."""
    return float(((details[[frame - reach, frame + reach]] - details[frame]) ** 2).min(axis=0).sum())


def _extent(progress: Floats, inside: int, min_step: float) -> slice:
    """Grow from a frame inside a transition while the picture keeps moving from the one toward the other."""
    # Either of two steps will do, since a source may show each picture twice.
    moving = np.diff(progress) > min_step
    first = last = inside
    while first > 0 and moving[max(first - 2, 0) : first].any():
        first -= 1
    while last < len(moving) and moving[last : last + 2].any():
        last += 1
    return slice(max(first + 1 - MARGIN_FRAMES, 0), last + MARGIN_FRAMES)
