"""Interlaced frames made whole, each at the moment of its first field."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Literal, TypeAlias, cast

import av
import numpy as np
from av.filter import Graph

from rushes.media.conform import graph_of, layout_of
from rushes.media.container import MIN_SIDE_PX, check_size
from rushes.media.picture import planes_of
from rushes.media.ticks import TimedFrame
from rushes.schemas.arrays import Ints

Deinterlace: TypeAlias = Literal["auto", "always", "never"]
FRAMES_BETWEEN_LOOKS = 4
HELD_FRAMES = 300
"""A still picture shows no combing, so deinterlacing goes on this long after the last sign of it."""
COLUMNS = 24
MIN_TOOTH_LUMA = 6
MIN_COMBED_SHARE, MIN_COMBING_RATIO = 0.01, 4
PLANAR_8_BIT = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuv411p")


class Deinterlacer:
    """`auto` goes by each frame's flag, and by combing, which stays when a video is coded again without the flag."""

    def __init__(self, when: Deinterlace) -> None:
        self._when = when
        self._count, self._flagged_until, self._combed_until = 0, 0, 0
        self.is_active = False

    def __call__(self, frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
        runs = groupby(frames, key=lambda timed: (self._which(timed.frame), layout_of(timed.frame), timed.clock))
        for (which, *_), alike in runs:
            self.is_active = bool(which)
            yield from _through_bwdif(alike, which) if which else alike

    def _which(self, frame: av.VideoFrame) -> str:
        """The frames that bwdif should work on, in its own words; empty for none."""
        if self._when != "auto":
            return "all" if self._when == "always" else ""
        if frame.interlaced_frame:
            self._flagged_until = self._count + HELD_FRAMES
        elif self._count % FRAMES_BETWEEN_LOOKS == 0 and _is_combed(frame):
            self._combed_until = self._count + HELD_FRAMES
        self._count += 1
        return "all" if self._count <= self._combed_until else "interlaced" * (self._count <= self._flagged_until)


def _is_combed(frame: av.VideoFrame) -> bool:
    """Rows that go up and down by turns. Noise and fine patterns do so within one field as well."""
    if frame.format.name not in PLANAR_8_BIT or frame.height < MIN_SIDE_PX:
        return False
    step = max(frame.width // COLUMNS, 1)
    columns = planes_of(frame, np.uint8)[0][:, step // 2 : frame.width : step].astype(np.int16)
    share = _zigzag_share(columns)
    return share > MIN_COMBED_SHARE and share > MIN_COMBING_RATIO * _zigzag_share(columns[::2])


def _zigzag_share(columns: Ints) -> float:
    steps = columns[1:] - columns[:-1]
    up, down = steps > MIN_TOOTH_LUMA, steps < -MIN_TOOTH_LUMA
    turns = (up[1:] & down[:-1]) | (down[1:] & up[:-1])
    return np.count_nonzero(turns[3:] & turns[2:-1] & turns[1:-2] & turns[:-3]) / columns.size


def _through_bwdif(frames: Iterable[TimedFrame], which: str) -> Iterator[TimedFrame]:
    graph: Graph | None = None
    inside: deque[TimedFrame] = deque()
    for timed in frames:
        if graph is None:
            check_size(timed.frame.width, timed.frame.height)
            graph = graph_of(timed.frame, [("bwdif", f"mode=send_frame:deint={which}")])
        inside.append(timed)
        timed.frame.pts = 0  # The filter drops a frame that has no time.
        graph.push(timed.frame)
        yield from _finished(graph, inside)
    if graph:
        graph.push(None)
        yield from _finished(graph, inside)


def _finished(graph: Graph, inside: deque[TimedFrame]) -> Iterator[TimedFrame]:
    """The filter looks at the next frame too, so damage there spreads."""
    with suppress(av.BlockingIOError, av.EOFError):
        while inside:
            frame = cast(av.VideoFrame, graph.pull())
            is_damaged = any(timed.is_damaged for timed in inside)
            yield inside.popleft()._replace(frame=frame, is_damaged=is_damaged)
