"""Benchmark footage, which is kept as it is: one clip of the picture's centre, whatever it shows."""

from collections.abc import Iterator
from typing import Generic

from rushes.media.ticks import Tick
from rushes.preprocessing.segmenting.framing import Framer, KeptT
from rushes.preprocessing.segmenting.glance import Glance, glance_at
from rushes.preprocessing.segmenting.segmenter import Segment
from rushes.preprocessing.segmenting.series import runs


class WholeSegmenter(Generic[KeptT]):
    """Only damage, and the `max_frames` that memory allows, end a clip."""

    def __init__(self, framer: Framer[KeptT], max_frames: int, start: int) -> None:
        self._framer, self._max_frames, self._start = framer, max_frames, start
        self._kept: list[KeptT] = []
        self._glances: list[Glance] = []

    def add(self, tick: Tick) -> Iterator[Segment[KeptT]]:
        if len(self._kept) == self._max_frames:
            yield from self.finish()
        glance = glance_at(tick, self._glances[-1] if self._glances else None)
        self._glances.append(glance)
        self._kept.append(self._kept[-1] if glance.is_repeat else self._framer.keep(tick.picture, glance))

    def finish(self) -> Iterator[Segment[KeptT]]:
        for is_damaged, start, end in runs([glance.is_damaged for glance in self._glances]):
            reason = "damaged" if is_damaged else ""
            yield Segment(self._start + start, self._kept[start:end], self._glances[start:end], reason)
        self._start += len(self._kept)
        self._kept, self._glances = [], []
