"""Whether one camera's pictures are there at all, and keep time with its own depth."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from rushes.geometry.warp_lookups import lattice
from rushes.rendering.recording.tallies import MIN_EVIDENCE, RUN_FRAMES, Tally
from rushes.rendering.renderer import View
from rushes.schemas.arrays import Bools, Floats, Ints
from rushes.schemas.geometry_report import Fault, FaultReason
from rushes.schemas.warp_config import CheckConfig

SAMPLES = 15_000
BLACK_SHARE = 0.99
OUTLINE_RATIO = 1.2
"""A pixel whose depth changes by this factor has been crossed by an outline."""
CLEAR_CHANGE = 24
"""In 8-bit levels, summed over the channels."""
MAX_COLOUR_LAG_SHARE = 0.6
MAX_UNMARKED_SHARE, MIN_UNMARKED_EVIDENCE = 0.58, 300
"""Of crossings at which colour changes no more than a step before or after. Unrelated colour gives two thirds."""


class PictureCheck:
    """When an outline crosses a pixel, its colour should change at the same step as its depth."""

    def __init__(self, camera: int, frames: int, limits: CheckConfig) -> None:
        self._camera, self._limits = camera, limits
        self._last: tuple[Ints, Floats] | None = None
        self._steps: deque[tuple[Ints, Bools]] = deque(maxlen=3)
        self._early, self._late, self._unmarked = Tally(frames), Tally(frames), Tally(frames)

    def add(self, frame: int, view: View) -> Fault | None:
        """A fault that needs no more frames to be sure of."""
        if not (view.depth_m.min() >= 0 and np.isfinite(view.depth_m.max())):
            share = 1 - float(np.mean(np.isfinite(view.depth_m) & (view.depth_m >= 0)))
            return self._fault("bad_depth", share, f"{share:.3%} of frame {frame}'s depths are negative or not finite")
        pixels = lattice(view.depth_m.shape, SAMPLES)
        colours = np.moveaxis(view.rgb[pixels], -1, 0).astype(np.int16, order="C")
        depth_m = view.depth_m[pixels].copy()
        if (black := float(np.mean(colours.max(axis=0) <= self._limits.black_level))) >= BLACK_SHARE:
            return self._fault("black_frames", black, f"{black:.1%} of frame {frame} is black")
        last, self._last = self._last, (colours, depth_m)
        if last is None:
            return None
        if not depth_m.any() and (filled := float(np.mean(last[1] > 0))) > 0.5:
            what = f"frame {frame} has no depth, though {filled:.1%} of the last one had"
            return self._fault("missing_frames", filled, what)
        change = abs(colours - last[0]).sum(axis=0, dtype=np.int16)
        is_crossed = np.maximum(depth_m, last[1]) > OUTLINE_RATIO * np.minimum(depth_m, last[1])
        if np.count_nonzero(is_crossed) >= MIN_EVIDENCE and not change.any():
            share = float(is_crossed.mean())
            what = f"frame {frame} repeats the last one's colours, though {share:.1%} of its depths have jumped"
            return self._fault("missing_frames", share, what)
        self._steps.append((change, is_crossed))
        if len(self._steps) == 3:
            self._vote(frame - 1)
        return None

    def faults(self) -> Iterator[Fault]:
        for tally, order in ((self._late, "after"), (self._early, "before")):
            # Over a frame or two, one patch that matches its background and then enters a shadow can carry the vote.
            if (worst := tally.worst(min_frames=RUN_FRAMES)).share > MAX_COLOUR_LAG_SHARE:
                what = f"at {worst.share:.1%} of moving outlines in {worst.place}, colour changes a frame {order} depth"
                yield self._fault("unsynchronized", worst.share, f"{what} (limit {MAX_COLOUR_LAG_SHARE:.0%})")
        if self._unmarked.total() >= MIN_UNMARKED_EVIDENCE and (share := self._unmarked.share()) > MAX_UNMARKED_SHARE:
            what = f"at {share:.1%} of moving outlines, colour does not change with depth"
            yield self._fault("unsynchronized", share, f"{what} (limit {MAX_UNMARKED_SHARE:.0%})")

    def _vote(self, frame: int) -> None:
        changes, (was_crossed, is_crossed, will_be_crossed) = zip(*self._steps, strict=True)
        is_lone_crossing = is_crossed & ~was_crossed & ~will_be_crossed
        before, at, after = (change[is_lone_crossing] for change in changes)
        is_early = before > 2 * np.maximum(at, after) + CLEAR_CHANGE
        is_late = after > 2 * np.maximum(at, before) + CLEAR_CHANGE
        is_clear = is_early | is_late | (at > 2 * np.maximum(before, after) + CLEAR_CHANGE)
        self._early.add(frame, is_early, is_clear)
        self._late.add(frame, is_late, is_clear)
        self._unmarked.add(frame, at <= np.maximum(before, after))

    def _fault(self, reason: FaultReason, figure: float, what: str) -> Fault:
        return Fault(reason=reason, camera=self._camera, figure=figure, detail=f"camera {self._camera}: {what}")
