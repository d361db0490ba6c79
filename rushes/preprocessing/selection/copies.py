"""Which of several copies of the same footage to keep."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

import numpy as np

from rushes.preprocessing.selection.overlaps import MIN_SHARED_FRAMES, Overlap
from rushes.preprocessing.selection.pool import Pool
from rushes.schemas.arrays import Bools, Floats

BIT_RATE_EXPONENT = 0.15
Timeline = dict[int, int]
"""Clips that overlap, directly or through others, each with its first frame on a clock that they share."""


def timelines_of(overlaps: Iterable[Overlap]) -> list[Timeline]:
    """Two copies that were each matched only with a third still come to lie on one another."""
    neighbours: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for first, second, offset, *_ in overlaps:
        neighbours[first].append((second, offset))
        neighbours[second].append((first, -offset))
    timelines = []
    while neighbours:
        origin, beside = neighbours.popitem()
        starts, waiting = {origin: 0}, [(origin, beside)]
        for clip, others in waiting:
            for other, offset in others:
                if other not in starts:
                    starts[other] = starts[clip] + offset
                    waiting.append((other, neighbours.pop(other)))
        timelines.append(starts)
    return timelines


def worse_copies(
    pool: Pool, timelines: Sequence[Timeline], is_eligible: Bools, published: Container[str]
) -> dict[int, int]:
    """For each eligible clip that should go, the kept one that shows the same moments."""
    detail = _detail(pool)
    dropped = {}
    for timeline in timelines:
        clips = [clip for clip in timeline if is_eligible[clip]]
        # Whole copies are ranked, not clips: copies are divided at other moments, and a mixture would leave gaps.
        worth: dict[int, float] = defaultdict(float)
        for clip in clips:
            worth[pool.source_numbers[clip]] += detail[clip]
        ranks = {clip: _rank(pool, clip, worth[pool.source_numbers[clip]], published) for clip in clips}
        order = np.array(sorted(clips, key=ranks.__getitem__, reverse=True), np.int64)
        starts = np.array([timeline[clip] for clip in order], np.int64)
        ends, families = starts + pool.frames[order], pool.families[order]
        is_kept = np.zeros(len(order), bool)
        for place, clip in enumerate(order.tolist()):
            shared = np.minimum(ends, ends[place]) - np.maximum(starts, starts[place])
            shared[~is_kept | (families == families[place])] = 0
            is_kept[place] = pool.is_benchmark[clip] or shared.max() < MIN_SHARED_FRAMES
            if not is_kept[place]:
                dropped[clip] = int(order[shared.argmax()])
    return dropped


def _detail(pool: Pool) -> Floats:
    """Longer, larger and sharper is better. Between copies that are alike in those, the higher bit rate decides."""
    sizes_bytes = np.array([max(source.size_bytes, 1) for source in pool.sources], np.float64)[pool.source_numbers]
    bytes_per_frame = sizes_bytes / np.bincount(pool.source_numbers, pool.frames)[pool.source_numbers]
    sharpness, face_px = (np.nan_to_num(pool.score(name), nan=1) for name in ("sharpness", "face_px"))
    return np.asarray(pool.frames * sharpness * face_px * bytes_per_frame**BIT_RATE_EXPONENT)


def _rank(pool: Pool, clip: int, worth: float, published: Container[str]) -> tuple[bool, bool, bool, float, str]:
    # A rig's cameras all move like a copy of one of them, which must not take the place of them all.
    labels, key = pool.source_of(clip).labels, pool.keys[clip]
    return labels.is_benchmark, labels.calibration is not None, key in published, worth, key
