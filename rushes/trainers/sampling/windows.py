"""A long video from overlapping windows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rushes.schemas.arrays import Pixels


def windows_of(frames: int, window_frames: int, overlap_frames: int) -> list[range]:
    """The last one ends with the video, and so may overlap more."""
    if frames <= window_frames:
        return [range(frames)]
    last = frames - window_frames
    return [range(start, start + window_frames) for start in (*range(0, last, window_frames - overlap_frames), last)]


def blended(earlier: Pixels, later: Pixels) -> Pixels:
    """Of n frames each. The later's share runs from 1/(n+1) to n/(n+1)."""
    shares = np.arange(1, len(later) + 1, dtype=np.float32) / (len(later) + 1)
    pairs = zip(shares, earlier, later, strict=True)
    return np.array([np.rint((1 - share) * old + share * new).astype(np.uint8) for share, old, new in pairs])


def stitched(windows: Sequence[range], make: Callable[[range, Pixels | None], Pixels]) -> Iterator[Pixels]:
    """Each frame, once no later window can change it. `make` gets the window before's own frames of the overlap."""
    overlap: Pixels | None = None
    pending: Pixels | None = None
    for window, next_start in zip(windows, [*(one.start for one in windows[1:]), windows[-1].stop], strict=True):
        made = make(window, overlap)
        merged = made.copy()
        if pending is not None:
            merged[: len(pending)] = blended(pending, made[: len(pending)])
        settled = next_start - window.start
        overlap, pending = made[settled:], merged[settled:]
        yield from merged[:settled]
