"""Where to divide footage into clips: keep as many frames as possible, then cut at the calmest moments."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rushes.preprocessing.segmenting.series import around, runs
from rushes.preprocessing.segmenting.verdicts import Verdicts
from rushes.schemas.arrays import Bools, Floats
from rushes.schemas.config import SegmentConfig

DROPPED_FRAME_COST = 100.0
SHORTNESS_COST = 0.15
"""A clip costs this times the longest length over its own, so that fewer and more even clips win."""
MAX_UNREST_COST = 3.0


class Piece(NamedTuple):
    start: int
    end: int
    reason: str = ""
    """Empty for a clip."""


def divide(
    verdicts: Verdicts, can_frame: Callable[[int, int], Bools], config: SegmentConfig, is_final: bool
) -> Iterator[Piece]:
    """Pieces that cover every frame, in order. Unless `is_final`, more footage follows.

    `can_frame(start, end)[i, j]` tells whether one crop serves frames `start + i` to `start + j`, both included.
    """
    labels = list(zip(verdicts.reasons, np.cumsum(verdicts.breaks), strict=True))
    for (reason, _), start, end in runs(labels):
        if reason or end - start < config.min_frames:
            yield Piece(start, end, reason or "too_short")
        else:
            is_open = end == len(labels) and not is_final
            for piece in _divide_shot(verdicts.unrest[start:end], can_frame(start, end), config, is_open):
                yield Piece(start + piece.start, start + piece.end, piece.reason)


def _divide_shot(unrest: Floats, can_frame: Bools, config: SegmentConfig, is_open: bool) -> Iterator[Piece]:
    count = len(unrest)
    cut_costs = np.append(np.minimum(around(unrest, 2).mean(axis=-1), MAX_UNREST_COST), 0)
    lengths = np.arange(config.min_frames, config.max_frames + 1)
    length_costs = SHORTNESS_COST * config.max_frames / lengths
    # Working backward: the least cost of all frames from here on, and the clip that starts here to reach it.
    least, clip_length = np.zeros(count + 1), np.zeros(count, int)
    for start in reversed(range(count)):
        least[start] = least[start + 1] + DROPPED_FRAME_COST
        ends = start + lengths[: max(count - start - config.min_frames + 1, 0)]
        if len(ends):
            costs = least[ends] + cut_costs[ends] + length_costs[: len(ends)]
            if is_open and ends[-1] == count:
                costs[-1] = length_costs[-1]  # This clip will go on growing.
            costs[~can_frame[start, ends - 1]] = np.inf
            best = costs.argmin()
            if costs[best] <= least[start]:
                least[start], clip_length[start] = costs[best], lengths[best]

    start = 0
    while start < count:
        end = start + clip_length[start]
        if end > start:
            yield Piece(start, int(end))
        else:
            end = start + np.flatnonzero(np.append(clip_length[start:], 1))[0]
            is_framable = can_frame[min(start, count - config.min_frames), min(start + config.min_frames, count) - 1]
            yield Piece(start, int(end), "too_short" if is_framable else "no_steady_crop")
        start = int(end)
