"""From timed frames to finished pictures at exactly 25 fps."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import av

from rushes.media.conform import Conformer
from rushes.media.container import BadVideoError
from rushes.media.picture import Picture
from rushes.media.timing import FIRST_CLOCK, Clock, first_tick
from rushes.media.view import View
from rushes.schemas.conventions import FPS

MAX_HELD_TICKS = 10 * FPS
"""A longer wait for the next frame is a gap, whose ticks are left out."""
MAX_STEP_BACK_S = 1


class TimedFrame(NamedTuple):
    frame: av.VideoFrame
    time_s: float
    """From the first frame shown."""
    duration_s: float
    is_damaged: bool = False
    follows_loss: bool = False
    """Frames before it could not be read."""
    pixel_aspect: Fraction | None = None
    clock: Clock = FIRST_CLOCK


@dataclass(frozen=True, slots=True)
class Tick:
    picture: Picture
    is_repeat: bool
    """The source had no newer frame."""
    is_damaged: bool
    number: int = 0
    corner_px: tuple[int, int] = (0, 0)
    """Where `picture` lies in the whole upright picture."""
    clock: Clock = FIRST_CLOCK


def ticks_of(frames: Iterable[TimedFrame], view: View, start: int = 0, end: float = math.inf) -> Iterator[Tick]:
    """Those from `start` up to `end`. Only the frames that they show are converted."""
    conform = Conformer()
    for timed, shown, sound_end in _with_ticks(frames):
        numbers = range(max(shown.start, start), int(min(shown.stop, shown.start + MAX_HELD_TICKS, end)))
        if numbers:
            picture, corner_px = view(conform(timed.frame, timed.pixel_aspect))
            for number in numbers:
                is_damaged = timed.is_damaged or number >= sound_end
                yield Tick(picture, number > numbers.start, is_damaged, number, corner_px, timed.clock)
        if shown.stop >= end:
            return


def _with_ticks(frames: Iterable[TimedFrame]) -> Iterator[tuple[TimedFrame, range, int]]:
    """Each frame, the ticks that show it, and the tick from which it only stands in for lost frames."""
    held: TimedFrame | None = None
    start = 0
    for timed in frames:
        if held is None:
            start = max(first_tick(timed.time_s - timed.duration_s, timed.time_s), 0)
        elif timed.time_s > held.time_s:
            end = first_tick(held.time_s, timed.time_s)
            yield held, range(start, end), _own_end(held) if timed.follows_loss else end
            start = end
        elif timed.time_s > held.time_s - MAX_STEP_BACK_S:
            continue
        else:
            yield held, range(start, _own_end(held)), _own_end(held)
            raise BadVideoError("damaged", f"the timestamps jump from {held.time_s:.2f} s to {timed.time_s:.2f} s")
        held = timed
    if held:
        end = max(1, round((held.time_s + held.duration_s) * FPS))
        yield held, range(start, end), end


def _own_end(timed: TimedFrame) -> int:
    return first_tick(timed.time_s, timed.time_s + timed.duration_s)
