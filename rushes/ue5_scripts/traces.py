"""Line and sphere traces against the triangles of whatever blocks the Visibility channel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import unreal

from . import assets
from .formats import Findings, TraceJob
from .levels import Levels

SHORTEST_SWEEP_CM = 0.1
_TIME, _IMPACT_NORMAL = 2, 7
"""A HitResult has no attributes. Its tuple follows the pins of Break Hit Result."""


class Hit(NamedTuple):
    share: float
    """Of the line, before the hit."""
    normal_z: float


def trace(levels: Levels, job: TraceJob) -> Findings:
    world = levels.world()
    hits = [first_hit(world, line[:3], line[3:]) for line in job.get("lines", [])]
    return {
        "free_shares": [1.0 if hit is None else hit.share for hit in hits],
        "are_clear": [is_clear(world, point, job["radius_cm"]) for point in job.get("points", [])],
    }


def first_hit(world: unreal.World, start_cm: Sequence[float], end_cm: Sequence[float]) -> Hit | None:
    hit = unreal.SystemLibrary.line_trace_single(
        world,
        unreal.Vector(*start_cm),
        unreal.Vector(*end_cm),
        trace_channel=unreal.TraceTypeQuery.TRACE_TYPE_QUERY1,
        trace_complex=True,
        actors_to_ignore=[],
        draw_debug_type=unreal.DrawDebugTrace.NONE,
    )
    if hit is None:
        return None
    fields = hit.to_tuple()
    normal = assets.expect(fields[_IMPACT_NORMAL], unreal.Vector, "the normal of a hit")
    return Hit(assets.expect(fields[_TIME], float, "the time of a hit"), normal.z)


def is_clear(
    world: unreal.World, centre_cm: Sequence[float], radius_cm: float, rise_cm: float = SHORTEST_SWEEP_CM
) -> bool:
    """Whether a ball touches nothing as it rises."""
    x, y, z = centre_cm
    hit = unreal.SystemLibrary.sphere_trace_single(
        world,
        unreal.Vector(x, y, z),
        unreal.Vector(x, y, z + rise_cm),
        radius=radius_cm,
        trace_channel=unreal.TraceTypeQuery.TRACE_TYPE_QUERY1,
        trace_complex=True,
        actors_to_ignore=[],
        draw_debug_type=unreal.DrawDebugTrace.NONE,
    )
    return hit is None
