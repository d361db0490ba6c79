"""When and which way a picture moves. Copies share that, whatever their size, crop, codec or frame rate.

Another sentence from the same speaker in the same chair does not, although every frame of it looks the same.
"""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rushes.preprocessing.selection.signature import CHANNELS, LEVELS, WINDOW_FRAMES, Signature
from rushes.schemas.arrays import Floats, Ints, Pixels

THUMB_PX = 32
CENTRE_SIGMA = 0.45
"""In half sides. The edges count for little, because another crop has other edges."""
# Sigmas in frames. The blur hides the frames that a change of rate drops or repeats.
BLUR_FRAMES, TREND_FRAMES, LOUDNESS_FRAMES = 1.4, 5.0, 6.0
MIN_LOUDNESS = 0.005
LEVEL_STEP = 0.7
FREQUENCIES = 9
MIN_WINDOW_NORM = 4
HASH_PARTS, DIRECTIONS = 4, 512
FRAMES_PER_MARK, MIN_MARKS = 4, 32


def timing_of(thumbs: Pixels) -> str:
    """From (T, THUMB_PX, THUMB_PX) luma. Empty for a clip that is shorter than one window."""
    if len(thumbs) < WINDOW_FRAMES:
        return ""
    series = _motion_series(thumbs)
    levels = np.round(series / LEVEL_STEP).clip(-(LEVELS // 2), LEVELS // 2).astype(np.int64)
    return str(Signature.of(*_window_hashes(series), levels))


def _motion_series(thumbs: Pixels) -> Floats:
    """(T, 3): motion across, motion down and the amount of change, each without its trend and at one loudness."""
    luma = _smoothed(thumbs.reshape(len(thumbs), -1).astype(np.float32), BLUR_FRAMES).reshape(thumbs.shape)
    change = np.gradient(luma[:, 1:-1, 1:-1], axis=0)
    across, down = luma[:, 1:-1, 2:] - luma[:, 1:-1, :-2], luma[:, 2:, 1:-1] - luma[:, :-2, 1:-1]
    bell = cv2.getGaussianKernel(THUMB_PX - 2, CENTRE_SIGMA * (THUMB_PX - 2) / 2, cv2.CV_32F)
    weighted = change * (bell @ bell.T)
    series = np.stack([(weighted * other).sum(axis=(1, 2)) for other in (across, down, change)], axis=1)
    series[:, 2] = np.sqrt(series[:, 2])
    series = _smoothed(series, 1)
    series -= _smoothed(series, TREND_FRAMES)
    return np.asarray(series / np.sqrt(_smoothed(series**2, LOUDNESS_FRAMES) + MIN_LOUDNESS**2))


def _smoothed(series: Floats, sigma_frames: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(series, (1, 0), 0, sigmaY=sigma_frames, borderType=cv2.BORDER_REFLECT))


def _window_hashes(series: Floats) -> tuple[Ints, Ints]:
    """Hashes, and their windows' first frames. A hash names the fixed directions that lie nearest to the window."""
    cosines, directions = _bases()
    windows = (sliding_window_view(series, WINDOW_FRAMES, axis=0) @ cosines).reshape(-1, CHANNELS * FREQUENCIES)
    norms = np.linalg.norm(windows, axis=1)
    frames = np.flatnonzero(norms > MIN_WINDOW_NORM)
    alignments = (windows[frames] / norms[frames, None] @ directions).reshape(-1, HASH_PARTS, DIRECTIONS)
    nearest = np.abs(alignments).argmax(axis=2)
    closeness = np.take_along_axis(alignments, nearest[..., None], axis=2)[..., 0]
    hashes = (2 * nearest + (closeness > 0)) @ (2 * DIRECTIONS) ** np.arange(HASH_PARTS)
    # The windows nearest to their directions are the likeliest to hash alike in a copy, which picks them too.
    surest = np.argsort(-np.abs(closeness).sum(axis=1), kind="stable")[: max(len(frames) // FRAMES_PER_MARK, MIN_MARKS)]
    return hashes[surest], frames[surest]


@cache
def _bases() -> tuple[Floats, Floats]:
    phases = np.outer(np.arange(WINDOW_FRAMES) + 0.5, np.arange(1, FREQUENCIES + 1)) * np.pi / WINDOW_FRAMES
    # The legacy generator is the one whose numbers NumPy promises never to change.
    directions = np.random.RandomState(0).normal(size=(CHANNELS * FREQUENCIES, HASH_PARTS * DIRECTIONS))
    return np.cos(phases).astype(np.float32), (directions / np.linalg.norm(directions, axis=0)).astype(np.float32)
