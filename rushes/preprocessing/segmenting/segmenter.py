"""Clips and rejected spans from a stream of pictures, holding only a bounded window of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic

from rushes.media.ticks import Tick
from rushes.preprocessing.segmenting.division import divide
from rushes.preprocessing.segmenting.framing import Framer, KeptT
from rushes.preprocessing.segmenting.glance import Glance, glance_at
from rushes.preprocessing.segmenting.shots import judge_shots
from rushes.schemas.config import SegmentConfig
from rushes.schemas.conventions import FPS

LOOKAHEAD_FRAMES = 2 * FPS
"""Enough to see the end of a slow dissolve."""
HISTORY_FRAMES = 3 * FPS


@dataclass(frozen=True)
class Segment(Generic[KeptT]):
    start: int
    kept: list[KeptT]
    glances: list[Glance]
    reason: str
    """Empty for a clip."""


class Segmenter(Generic[KeptT]):
    """The window holds the longest clip, the shortest after it and a look ahead, so no division strands a tail."""

    def __init__(self, framer: Framer[KeptT], config: SegmentConfig, start: int = 0) -> None:
        self._framer, self._config = framer, config
        self._kept: list[KeptT] = []
        self._glances: list[Glance] = []
        """Of the frames in `_kept`, after some that are already settled."""
        self.frames_settled = start

    def add(self, tick: Tick) -> Iterator[Segment[KeptT]]:
        glance = glance_at(tick, self._glances[-1] if self._glances else None)
        self._glances.append(glance)
        self._kept.append(self._kept[-1] if glance.is_repeat else self._framer.keep(tick.picture, glance))
        if len(self._kept) == self._config.max_frames + self._config.min_frames + LOOKAHEAD_FRAMES:
            yield from self._settle(is_final=False)

    def finish(self) -> Iterator[Segment[KeptT]]:
        if self._kept:
            yield from self._settle(is_final=True)

    def _settle(self, is_final: bool) -> Iterator[Segment[KeptT]]:
        kept, glances = self._kept, self._glances[-len(self._kept) :]
        verdicts = judge_shots(self._glances, self._config)[-len(kept) :]
        self._framer.judge(kept, glances, verdicts)
        horizon = len(kept) if is_final else len(kept) - LOOKAHEAD_FRAMES
        certain = len(kept) if is_final else self._config.max_frames
        settled = 0
        for start, end, reason in divide(
            verdicts[:horizon], lambda start, end: self._framer.can_frame(kept[start:end]), self._config, is_final
        ):
            if start >= certain or (end > certain and not reason):
                break
            settled = min(end, certain)
            yield Segment(self.frames_settled + start, kept[start:settled], glances[start:settled], reason)
        self.frames_settled += settled
        self._kept = kept[settled:]
        self._glances = self._glances[-len(self._kept) - HISTORY_FRAMES :]
