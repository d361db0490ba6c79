"""Cuts, transitions, frozen pictures and camera shake, in any footage."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rushes.preprocessing.segmenting.glance import Glance
from rushes.preprocessing.segmenting.series import around, spikes
from rushes.preprocessing.segmenting.transitions import find_transitions
from rushes.preprocessing.segmenting.verdicts import Verdicts
from rushes.schemas.arrays import Bools, Floats, Pixels
from rushes.schemas.config import SegmentConfig
from rushes.schemas.conventions import FPS

MIN_CUT_CHANGE = 7
LIVELY_CHANGE = 8
# In fast action every frame changes a lot, but only a cut loses all likeness to the frame before.
MIN_CUT_UNLIKENESS, CUT_UNLIKENESS_RATIO = 0.55, 1.7
MAX_COMPARED_DETAIL = 20
BLANK_LUMA_RANGE = 6
FROZEN_LUMA_RANGE = 5
FROZEN_FRAMES = FPS
SHAKE_SMOOTHING_FRAMES = 3
FAINT_FADE_FRAMES = 4


def judge_shots(glances: Sequence[Glance], config: SegmentConfig) -> Verdicts:
    verdicts = Verdicts.clean(len(glances))
    is_new = np.array([not glance.is_repeat for glance in glances])
    is_new[0] = True
    changes = np.array([glance.change for glance in glances])
    details = np.stack([glance.detail.ravel() for glance in glances])
    thumbs = np.stack([glance.thumb for glance in glances])
    lumas = np.ascontiguousarray(thumbs[..., 0]).reshape(len(glances), -1)

    verdicts.breaks[:] = spikes(changes, is_new, MIN_CUT_CHANGE, config.cut_ratio)
    verdicts.breaks[:] |= (changes > MIN_CUT_CHANGE) & spikes(
        _unlikeness(details), is_new, MIN_CUT_UNLIKENESS, CUT_UNLIKENESS_RATIO, ignored_neighbours=4
    )
    views = [(glance.source_size_px, glance.corner_px) for glance in glances]
    is_reframed = np.array([False, *(before != now for before, now in pairwise(views))])
    verdicts.breaks[:] |= is_reframed
    verdicts.unrest[:] = changes / LIVELY_CHANGE

    verdicts.reject(np.array([glance.is_damaged for glance in glances]), "damaged")
    verdicts.reject(np.ptp(lumas, axis=1) <= BLANK_LUMA_RANGE, "blank")
    transitions = find_transitions(details[is_new], thumbs[is_new], verdicts.breaks[is_new])
    is_fading = transitions[np.cumsum(is_new) - 1]
    # Bars come or go a little inside a dissolve, and its faint end then lies in another view.
    verdicts.reject(is_fading | _near(is_reframed & _near(is_fading)), "fade")
    verdicts.reject(_frozen(lumas), "frozen")
    shifts = np.array([glance.shift for glance in glances]) * ~verdicts.breaks[:, None]
    verdicts.reject(_shake(shifts, is_new) > config.max_shake, "shake")
    return verdicts


def _near(frames: Bools) -> Bools:
    return np.asarray(around(frames.astype(np.float32), FAINT_FADE_FRAMES).any(axis=-1))


def _unlikeness(details: Floats) -> Floats:
    """One minus each frame's correlation with the frame before. Capped, so that a bright caption cannot sway it."""
    details = np.clip(details, -MAX_COMPARED_DETAIL, MAX_COMPARED_DETAIL)
    energy = np.einsum("tp,tp->t", details, details)
    shared = np.einsum("tp,tp->t", details[1:], details[:-1])
    return np.insert(1 - (shared + 1) / (np.sqrt(energy[1:] * energy[:-1]) + 1), 0, 0)


def _frozen(lumas: Pixels) -> Bools:
    frozen = np.zeros(len(lumas), bool)
    steps = (np.maximum(lumas[1:], lumas[:-1]) - np.minimum(lumas[1:], lumas[:-1])).max(axis=1, initial=0)
    lively_so_far = np.concatenate([[0], np.cumsum(steps > FROZEN_LUMA_RANGE)])
    for start in np.flatnonzero(lively_so_far[FROZEN_FRAMES - 1 :] == lively_so_far[: 1 - FROZEN_FRAMES]):
        second = slice(start, start + FROZEN_FRAMES)
        frozen[second] |= np.ptp(lumas[second], axis=0).max() <= FROZEN_LUMA_RANGE  # A slow drift is not a freeze.
    return frozen


def _shake(shifts: Floats, is_new: Bools) -> Floats:
    """How far the picture strays from its own smooth path, typically, over a second."""
    velocity = shifts[is_new]
    path = np.cumsum(velocity - np.median(around(velocity, FPS // 2), axis=-1), axis=0)
    stray = np.linalg.norm(path - around(path, SHAKE_SMOOTHING_FRAMES).mean(axis=-1), axis=1)
    return np.asarray(np.median(around(stray, FPS // 2), axis=-1)[np.cumsum(is_new) - 1])
