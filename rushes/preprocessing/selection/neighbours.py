"""Once two sources are known to share footage, their other clips need no common hash to be compared."""

from collections.abc import Iterator, Sequence

import numpy as np

from rushes.preprocessing.selection.overlaps import Overlap, overlap_near
from rushes.preprocessing.selection.pool import Pool


def with_neighbours(pool: Pool, overlaps: Sequence[Overlap]) -> list[Overlap]:
    """Each match spreads, at its offset, to the clips before and after it, for as long as those match too."""
    found = list(overlaps)
    tried = {(overlap.first, overlap.second) for overlap in found}
    for overlap in found:
        shift = overlap.offset + int(pool.start_frames[overlap.first] - pool.start_frames[overlap.second])
        for first in _beside(pool, overlap.first):
            for second in _beside(pool, overlap.second):
                offset = shift + int(pool.start_frames[second] - pool.start_frames[first])
                if -pool.frames[second] < offset < pool.frames[first] and (first, second) not in tried:
                    tried.add((first, second))
                    if match := overlap_near(pool.timings, first, second, [offset]):
                        found.append(match)
    return found


def _beside(pool: Pool, clip: int) -> Iterator[int]:
    """Sorted keys put a source's clips side by side, in order of time."""
    start = max(clip - 2, 0)
    yield from (start + np.flatnonzero(pool.source_numbers[start : clip + 3] == pool.source_numbers[clip])).tolist()
