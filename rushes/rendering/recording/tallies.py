"""Shares of pixels, counted frame by frame."""

from typing import NamedTuple

import numpy as np

from rushes.schemas.arrays import Bools

MIN_EVIDENCE = 50
"""A share of fewer pixels than this is chance."""
MIN_FRAME_EVIDENCE = 150
"""In a single frame, one aliased line can supply the usual minimum."""
RUN_FRAMES = 8


class Span(NamedTuple):
    share: float
    frames: slice

    @property
    def place(self) -> str:
        first, last = self.frames.start, self.frames.stop - 1
        return f"frame {first}" if first == last else f"frames {first}-{last}"


class Tally:
    def __init__(self, frames: int) -> None:
        self._counts = np.zeros((frames, 2), np.int64)

    def add(self, frame: int, hits: Bools, among: Bools | None = None) -> None:
        self._counts[frame] += np.count_nonzero(hits), hits.size if among is None else np.count_nonzero(among)

    def total(self) -> int:
        return int(self._counts[:, 1].sum())

    def share(self, frames: slice = slice(None)) -> float:
        hits, total = self._counts[frames].sum(axis=0)
        return round(float(hits / max(total, 1)), 5)

    def worst(self, min_frames: int = 1) -> Span:
        """The highest share that enough pixels vouch for, in the whole clip, a run of frames or a single one."""
        frames = len(self._counts)
        lengths = [length for length in (frames, RUN_FRAMES, 1) if length >= min_frames]
        spans = [slice(at, at + length) for length in lengths for at in range(frames - length + 1)]
        vouched = [Span(self.share(span), span) for span in spans if self._is_vouched_for(span)]
        return max(vouched, key=lambda span: span.share, default=Span(0, slice(0, frames)))

    def _is_vouched_for(self, frames: slice) -> bool:
        totals = self._counts[frames, 1]
        return bool(totals.sum() >= (MIN_EVIDENCE if len(totals) > 1 else MIN_FRAME_EVIDENCE))
