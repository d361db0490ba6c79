"""Which clips move alike, found by sorting their hashes: no clip is compared with every other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rushes.preprocessing.selection.signature import FRAME_BITS, Signature
from rushes.schemas.arrays import Ints

PARTNERS_PER_HASH = 4
"""A clip is tried against this many of the first with the same hash, so a hundred copies make no 5,000 pairs."""
OFFSETS_PER_PAIR = 3
MIN_SHARED_FRAMES = 30
MIN_CORRELATION = 0.65
"""Copies score above 0.75, and unrelated speech below 0.6 at its best offset."""
CERTAIN_FRAMES, CERTAIN_CORRELATION = 45, 0.85


class Overlap(NamedTuple):
    first: int
    second: int
    offset: int
    """The first clip's frame at which the second begins. It may be negative."""
    frames: int
    correlation: float

    @property
    def is_certain(self) -> bool:
        """Whether timing alone settles it, for where the pictures are not compared."""
        return self.frames >= CERTAIN_FRAMES and self.correlation >= CERTAIN_CORRELATION


def find_overlaps(timings: Sequence[str], families: Ints) -> list[Overlap]:
    """By position, the earlier clip first. Clips with one number in `families` are not paired."""
    firsts, seconds, offsets = _sharing_a_hash(timings, families)
    order = np.lexsort((offsets, seconds, firsts))
    pairs = np.stack([firsts, seconds], axis=1)[order]
    starts = np.flatnonzero(np.diff(pairs, axis=0, prepend=-1).any(axis=1))
    overlaps = []
    for (first, second), votes in zip(pairs[starts].tolist(), np.split(offsets[order], starts)[1:], strict=True):
        values, counts = np.unique(votes, return_counts=True)
        likeliest = values[np.argsort(-counts, kind="stable")[:OFFSETS_PER_PAIR]].tolist()
        if overlap := overlap_near(timings, first, second, likeliest):
            overlaps.append(overlap)
    return overlaps


def overlap_near(timings: Sequence[str], first: int, second: int, offsets: Iterable[int]) -> Overlap | None:
    """The best within a frame of those offsets, if it is good enough."""
    one, other = (Signature.parse(timings[clip]).levels() for clip in (first, second))
    correlation, offset, frames = max(_correlations(one, other, offsets), default=(0, 0, 0))
    return Overlap(first, second, offset, frames, correlation) if correlation >= MIN_CORRELATION else None


def _sharing_a_hash(timings: Sequence[str], families: Ints) -> tuple[Ints, Ints, Ints]:
    packed, counts = bytearray(), np.zeros(len(timings), np.int64)
    for clip, timing in enumerate(timings):
        signature = Signature.parse(timing)
        packed += signature.marks
        counts[clip] = signature.mark_count
    marks = np.frombuffer(packed, "<i8")
    # Nearly every hash is alone. Leaving those out first keeps the arrays below small.
    hashes = marks >> FRAME_BITS
    hashes.sort()
    repeated = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    del hashes
    places = _places_of(repeated, marks)
    places = places[np.argsort(marks[places] >> FRAME_BITS, kind="stable")]
    hashes, frames = np.divmod(marks[places], 1 << FRAME_BITS)
    clips = np.searchsorted(counts.cumsum(), places, side="right")
    heads = np.searchsorted(hashes, hashes)

    found = []
    for step in range(PARTNERS_PER_HASH):
        later = np.flatnonzero(heads + step < np.arange(len(heads)))
        later = later[families[clips[heads[later] + step]] != families[clips[later]]]
        earlier = heads[later] + step
        found.append((clips[earlier], clips[later], frames[earlier] - frames[later]))
    firsts, seconds, offsets = (np.concatenate(column) for column in zip(*found, strict=True))
    return firsts, seconds, offsets


def _places_of(sorted_hashes: Ints, marks: Ints, step: int = 1 << 20) -> Ints:
    places = [np.zeros(0, np.int64)]
    for start in range(0, len(marks) if len(sorted_hashes) else 0, step):
        hashes = marks[start : start + step] >> FRAME_BITS
        nearest = sorted_hashes.take(np.searchsorted(sorted_hashes, hashes), mode="clip")
        places.append(start + np.flatnonzero(nearest == hashes))
    return np.concatenate(places)


def _correlations(first: Ints, second: Ints, offsets: Iterable[int]) -> Iterator[tuple[float, int, int]]:
    for offset in {near + step for near in offsets for step in (-1, 0, 1)}:
        start, end = max(offset, 0), min(len(first), len(second) + offset)
        if end - start >= MIN_SHARED_FRAMES:
            one, other = first[start:end], second[start - offset : end - offset]
            energy = max(np.vdot(one, one) * np.vdot(other, other), 1)
            yield float(np.vdot(one, other) / np.sqrt(energy)), offset, end - start
