"""How another program numbers a source's frames, found without decoding them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rushes.media.container import open_container
from rushes.media.footage import is_mistimed
from rushes.media.frame_files import frame_files
from rushes.media.frame_folder import FrameFolder
from rushes.media.packets import VideoTrack
from rushes.media.source_video import SourceVideo
from rushes.media.timing import first_tick
from rushes.media.view import View
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.location import Location
from rushes.schemas.sources import Reading, Source


@dataclass(frozen=True)
class FrameTimes:
    size_px: tuple[int, int]
    """Of the upright, square-pixel picture."""
    stamped_s: Floats
    """Each frame's time as the file has it, from the first frame shown."""
    first_ticks: Ints
    """The tick at which each frame takes over."""

    def count(self, converted_fps: float | None) -> int:
        """Of frames. After converting it may be one more or less, since the last frame's length is a guess."""
        end_s = self.stamped_s[-1] + np.diff(self.stamped_s[-2:]).sum()
        return len(self.stamped_s) if converted_fps is None else round(end_s * converted_fps)

    def numbers_at(self, ticks: Ints, converted_fps: float | None, count: int) -> Floats:
        """Which frame each tick shows: of the source itself, or of the `count` that FFmpeg's `fps` filter made of it.

        Where that filter dropped the frame, the number lies between those of its neighbours.
        """
        shown = np.searchsorted(self.first_ticks, ticks, side="right") - 1
        if converted_fps is None:
            return shown.astype(float)
        # It rounds each time to a slot, and fills each slot with the last frame so far.
        slots = np.floor(self.stamped_s * converted_fps + 0.5 + 1e-6)
        kept, first_numbers = np.unique(np.searchsorted(slots, np.arange(count), side="right") - 1, return_index=True)
        return np.asarray(np.interp(self.stamped_s[shown], self.stamped_s[kept], first_numbers))


def frame_times_of(source: Source) -> FrameTimes:
    return _frame_times(source.key, source.path, source.reading)


@lru_cache(4)
def _frame_times(_key: str, path: Location, reading: Reading) -> FrameTimes:
    """It reads the whole file, and is asked for each of its clips."""
    stamped_s: Floats
    true_s: Floats
    if reading.frame_pattern and reading.frame_rate:
        picture = next(FrameFolder(path, reading.frame_pattern, reading.frame_rate, View()).ticks()).picture
        stamped_s = true_s = np.arange(len(frame_files(path, reading.frame_pattern))) / reading.frame_rate
    else:
        with open_container(path) as container:
            picture = next(SourceVideo(container).ticks()).picture
        with open_container(path) as container:
            track = VideoTrack(container)
            stamped_s = true_s = _stamped_times_s(track)
            if reading.frame_rate and is_mistimed(track, reading.frame_rate, reading.true_duration_s):
                true_s = np.arange(len(stamped_s)) / reading.frame_rate
    first_ticks = np.array([0, *map(first_tick, true_s[:-1].tolist(), true_s[1:].tolist())])
    return FrameTimes((picture.width, picture.height), stamped_s, first_ticks)


def _stamped_times_s(track: VideoTrack) -> Floats:
    stamps = [packet.dts if packet.pts is None else packet.pts for packet in track.packets() if not packet.is_discard]
    if None in stamps:
        return np.arange(len(stamps)) * track.frame_s
    ordered = np.sort(np.array(stamps))
    return np.asarray((ordered - ordered[0]) * track.time_base_s)
