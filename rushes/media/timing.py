"""Which source frame is shown at each 25 fps tick."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from rushes.schemas.conventions import FPS

T = TypeVar("T")
REORDER_DEPTH = 16  # H.264 never reorders frames further.


class Clock(NamedTuple):
    """A stretch of a file whose timestamps run on without a jump."""

    shift_s: float = 0.0
    """Added to its timestamps, so that it follows the stretch before."""
    first_byte: int = 0


FIRST_CLOCK = Clock()


def tick_from(time_s: float) -> int:
    """The first tick at or after this time."""
    return math.ceil(time_s * FPS - 1e-6)


def first_tick(previous_s: float, time_s: float) -> int:
    """The tick at which a frame takes over from the one before it.

    A tick shows the nearest frame, but never one more than half a tick early: a long-held frame keeps its time.
    """
    takeover_s = max((previous_s + time_s) / 2, time_s - 0.5 / FPS)
    return math.floor(takeover_s * FPS + 1e-6) + 1


def flag_unshown(timed: Iterable[tuple[float | None, T]]) -> Iterator[tuple[T, bool]]:
    """For items in decoding order, tell which are certain to fall between two ticks."""
    waiting: deque[tuple[float | None, T]] = deque()
    recent_s: deque[float] = deque(maxlen=2 * REORDER_DEPTH)

    def judge(time_s: float | None, item: T) -> tuple[T, bool]:
        if time_s is None:
            return item, False
        known_s = sorted(recent_s)
        place = bisect_left(known_s, time_s)
        if not 0 < place < len(known_s) - 1:
            return item, False
        return item, first_tick(known_s[place - 1], time_s) == first_tick(time_s, known_s[place + 1])

    for time_s, item in timed:
        waiting.append((time_s, item))
        if time_s is not None:
            recent_s.append(time_s)
        if len(waiting) > REORDER_DEPTH:
            yield judge(*waiting.popleft())
    while waiting:
        yield judge(*waiting.popleft())
