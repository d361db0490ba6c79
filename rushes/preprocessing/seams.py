"""Where to divide a long source into parts that are cut apart from each other. It depends on the footage alone."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rushes.media.container import BadVideoError
from rushes.media.footage import open_footage, span_of
from rushes.preprocessing.segmenting.glance import Glance, glance_at
from rushes.preprocessing.segmenting.series import around
from rushes.preprocessing.segmenting.shots import FROZEN_FRAMES, judge_shots
from rushes.preprocessing.segmenting.verdicts import Verdicts
from rushes.schemas.config import SegmentConfig, VideoConfig
from rushes.schemas.conventions import FPS
from rushes.schemas.source_part import SourcePart
from rushes.schemas.sources import Source

CHOICE_FRAMES = FPS
MAX_LOOKS = 3
MAX_PARTS, MAX_UNINDEXED_PARTS = 1000, 16
"""Without an index, each part has to read through all that lies before it."""


def parts_of(
    source: Source, video: VideoConfig, segment: SegmentConfig, report_fraction: Callable[[float], None]
) -> list[SourcePart]:
    """A source that cannot be read stays in one piece, and cutting tells why."""
    seams: list[int] = []
    start, end = span_of(source.reading)
    part_frames = max(segment.part_seconds * FPS, 2 * MAX_LOOKS * _look_frames(segment))
    with suppress(BadVideoError):
        if not source.labels.is_benchmark and end - start >= 1.5 * part_frames:
            with open_footage(source, video, starts_late=False) as footage:
                end = min(end, footage.length_s * FPS)
                most = {"index": MAX_PARTS, "reading": MAX_UNINDEXED_PARTS, "decoding": 1}[footage.entered_by]
            count = min(round((end - start) / part_frames), most)
            for part in range(1, count):
                report_fraction(part / count)
                seams += _seam_after(source, video, segment, round(start + (end - start) * part / count))
    edges = [start, *seams, end]
    shares = np.diff(edges) / (end - start) if seams else [1.0]
    return [
        SourcePart(source_key=source.key, first_seam=first, next_seam=following, share=float(share), listed=source)
        for first, following, share in zip([None, *seams], [*seams, None], shares, strict=True)
    ]


def _margin_frames(segment: SegmentConfig) -> int:
    return max(segment.min_frames, FROZEN_FRAMES)


def _look_frames(segment: SegmentConfig) -> int:
    return 2 * _margin_frames(segment) + CHOICE_FRAMES


def _seam_after(source: Source, video: VideoConfig, segment: SegmentConfig, start: int) -> list[int]:
    """The first good one in the next few seconds, or none."""
    glances: list[Glance] = []
    look = _look_frames(segment)
    with suppress(BadVideoError), open_footage(source, video, starts_late=True) as footage:
        for tick in footage.ticks(start, start + MAX_LOOKS * look):
            if tick.number != start + len(glances):
                break
            glances.append(glance_at(tick, glances[-1] if glances else None))
            if len(glances) % look == 0:
                seam = _best_seam(judge_shots(glances, segment), _margin_frames(segment))
                if seam is not None:
                    return [start + seam]
    return []


def _best_seam(verdicts: Verdicts, margin: int) -> int | None:
    """A cut; else a calm moment with a clip's length of the same shot on both sides; else amid a blank or a freeze."""
    unrest = around(verdicts.unrest, 2).mean(axis=-1)
    costs = {}
    for frame in range(CHOICE_FRAMES // 2, len(unrest) - CHOICE_FRAMES // 2):
        if verdicts.breaks[frame] and not any(
            verdicts.reasons[frame - CHOICE_FRAMES // 2 : frame + CHOICE_FRAMES // 2]
        ):
            costs[frame] = -math.inf
        elif margin <= frame <= len(unrest) - margin:
            near = verdicts[frame - margin : frame + margin]
            if set(near.reasons) in ({""}, {"blank"}, {"frozen"}) and not near.breaks[1:].any():
                costs[frame] = unrest[frame]
    return min(costs, key=costs.__getitem__, default=None)
