"""A source opened as its `Reading` says."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rushes.media.container import open_container
from rushes.media.frame_folder import FrameFolder
from rushes.media.packets import MAX_FPS, VideoTrack, too_fast
from rushes.media.source_video import SourceVideo
from rushes.media.timing import tick_from
from rushes.media.view import View
from rushes.schemas.config import VideoConfig
from rushes.schemas.sources import Reading, Source

Footage: TypeAlias = SourceVideo | FrameFolder
SAME_RATE = 0.0005
"""As a share. Less than that between 30 and 29.97 fps."""
SAME_THINNED_RATE = 0.003
SAME_DURATION_S = 0.05


def span_of(reading: Reading) -> tuple[int, float]:
    """The ticks that lie in the reading's span. The end may be infinite."""
    return max(tick_from(reading.start_s or 0), 0), math.inf if reading.end_s is None else tick_from(reading.end_s)


@contextmanager
def open_footage(source: Source, video: VideoConfig, starts_late: bool) -> Iterator[Footage]:
    """With `starts_late`, ticks can be had from the middle without decoding all before them."""
    reading = source.reading
    view = View(reading.window, video.remove_bars and not source.labels.is_benchmark)
    if reading.frame_pattern:
        if not reading.frame_rate:
            raise ValueError("a frame folder needs a frame rate")
        yield FrameFolder(source.path, reading.frame_pattern, reading.frame_rate, view)
        return
    origin_s = frame_rate = None
    if starts_late:
        with open_container(source.path) as container:
            origin_s = SourceVideo(container).find_origin_s()
    with open_container(source.path) as container:
        if reading.frame_rate and is_mistimed(VideoTrack(container), reading.frame_rate, reading.true_duration_s):
            frame_rate = reading.frame_rate
        yield SourceVideo(container, view, video.deinterlace, frame_rate, origin_s)


def is_mistimed(track: VideoTrack, frame_rate: float, true_duration_s: float | None) -> bool:
    if frame_rate > MAX_FPS:
        raise too_fast()
    own_rate = float(track.stream.average_rate or 1 / track.frame_s)
    if abs(own_rate / frame_rate - 1) < SAME_RATE:
        return False
    if true_duration_s is None:
        # Nobody states 24.3 fps by mistake: such a copy of 73 fps holds every third frame.
        step = frame_rate / own_rate
        return round(step) < 2 or abs(step / round(step) - 1) > SAME_THINNED_RATE
    own_s = track.declared_s or track.whole_s
    return abs(own_s * own_rate / frame_rate - true_duration_s) < abs(own_s - true_duration_s) - SAME_DURATION_S
