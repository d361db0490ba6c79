"""Interlaced frames made whole, each at the moment of its first field."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Literal, TypeAlias, cast

import av
from av.filter import Graph

from rushes.media.conform import graph_of, layout_of
from rushes.media.container import check_size
from rushes.media.ticks import TimedFrame

Deinterlace: TypeAlias = Literal["auto", "always", "never"]


def deinterlaced(frames: Iterable[TimedFrame], when: Deinterlace) -> Iterator[TimedFrame]:
    """`auto` goes by each frame's own flag."""
    for _, alike in groupby(frames, key=lambda timed: (layout_of(timed.frame), timed.clock)):
        graph: Graph | None = None
        inside: deque[TimedFrame] = deque()
        for timed in alike:
            if graph is None and (when == "always" or (when == "auto" and timed.frame.interlaced_frame)):
                check_size(timed.frame.width, timed.frame.height)
                which = "all" if when == "always" else "interlaced"
                graph = graph_of(timed.frame, [("bwdif", f"mode=send_frame:deint={which}")])
            if graph is None:
                yield timed
            else:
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
