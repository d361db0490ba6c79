"""One video, or a span of it, at a steady rate with no frame missing, and the sound that goes with it."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from rushes.media.container import BadVideoError, open_container
from rushes.media.frame_times import frame_times_of
from rushes.media.sound import Sound, SourceSound
from rushes.media.source_video import SourceVideo
from rushes.media.ticks import Tick
from rushes.media.timing import Clock, first_tick, tick_from
from rushes.media.view import View
from rushes.schemas.arrays import Ints
from rushes.schemas.conventions import FPS
from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.generation_config import SpanConfig
from rushes.schemas.sources import Source, Window


class Playback:
    """All but `path` and `fps` is known once `ticks` has run."""

    def __init__(self, path: Path, fps: int, span: SpanConfig, window: Window | None = None) -> None:
        self.path, self.fps, self._span, self._window = path, fps, span, window
        self._start = tick_from(span.start_s * fps / FPS)
        self._end = math.inf if span.end_s is None else tick_from(span.end_s * fps / FPS)
        self.frames, self.expected_frames, self.has_sound = 0, 0, False
        self._origin_s = 0.0
        self._clocks: list[tuple[int, Clock]] = []
        """Each with its first frame."""

    def time_s(self, frame: int) -> float:
        """From the video's first picture."""
        return (self._start + frame) / self.fps

    def ticks(self) -> Iterator[Tick]:
        self.frames, self._clocks, damaged = 0, [], []
        try:
            for tick in self._unbroken():
                if not self._clocks or tick.clock != self._clocks[-1][1]:
                    self._clocks.append((self.frames, tick.clock))
                damaged += [self.frames] if tick.is_damaged else []
                self.frames += 1
                yield tick
        except BadVideoError as error:
            hint = f" source.end_s={self.time_s(self.frames - 1):.2f} takes what can be read." if self.frames else ""
            raise RushesError(f"{self.path}: {error.detail}.{hint}") from None
        if not self.frames:
            raise UsageError(f"{self.path} has no picture in the span from source.start_s={self._span.start_s:g}.")
        if damaged:
            logging.getLogger("rushes").warning(
                "%s: %d frame(s) are damaged, the first at %.2f s.", self.path, len(damaged), self.time_s(damaged[0])
            )

    def sounds(self) -> Iterator[Sound]:
        """A second at a time, exactly as long as the pictures."""
        if not self.has_sound:
            return
        with open_container(self.path) as container:
            sound = SourceSound(container)
            for (first, clock), (end, following) in pairwise([*self._clocks, (self.frames, None)]):
                assert clock
                zero_s, end_byte = self._origin_s - clock.shift_s, following.first_byte if following else math.inf
                for frames in pairwise([*range(first, end, self.fps), end]):
                    start_s, end_s = (zero_s + self.time_s(frame) for frame in frames)
                    yield sound.between(start_s, end_s, clock.first_byte, end_byte) or sound.silence(end_s - start_s)

    def own_frames(self) -> tuple[Ints, int]:
        """Which of the file's own frames each of ours shows, and how many it has."""
        stamped_s = frame_times_of(Source(key="", path=self.path, size_bytes=0)).stamped_s
        stretched_s = (stamped_s * (self.fps / FPS)).tolist()
        firsts = [0, *map(first_tick, stretched_s[:-1], stretched_s[1:])]
        return np.searchsorted(firsts, self._start + np.arange(self.frames), side="right") - 1, len(stamped_s)

    def _unbroken(self) -> Iterator[Tick]:
        """Where a picture is held for so long that ticks are left out, it is repeated."""
        with open_container(self.path) as container:
            video = SourceVideo(container, View(self._window), tick_rate=self.fps)
            self.has_sound = video.has_sound
            self.expected_frames = max(round(min(video.length_s * self.fps, self._end)) - self._start, 1)
            held, number = None, self._start
            for tick in video.ticks(self._start, self._end):
                self._origin_s = video.origin_s or 0.0
                for missing in range(number, tick.number):
                    yield replace(held or tick, number=missing, is_repeat=held is not None)
                yield tick
                held, number = tick, tick.number + 1
