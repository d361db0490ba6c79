"""The stage: ground, and the objects placed on it so far. An object that would meet another is left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look, Maker
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.layout.footprints import footprint, overlaps, standing_extent
from rushes.rendering.environments.layout.ground import EVERYWHERE, Ground, Span, Zone
from rushes.rendering.meshes import Lamp
from rushes.schemas.arrays import Floats

Point = tuple[float, float]
"""(x, z)"""


class Item(NamedTuple):
    model: Model
    extent: Floats | None

    @classmethod
    def of(cls, model: Model) -> "Item":
        merged = model.merged()
        return cls(merged, standing_extent(merged))


class Standing(NamedTuple):
    model: Model
    footprint: Floats
    is_fixed: bool
    """Part of the structure: a user's prop may not take its place."""


class Stage:
    def __init__(self, rng: np.random.Generator) -> None:
        self.look = Look.drawn(rng)
        self.ground = Ground()
        self.standing: list[Standing] = []
        self.loose: list[Model] = []
        """What takes no floor: things overhead, on walls, underfoot or on the horizon."""
        self.clearings = np.empty((0, 5))
        self.footprints = np.empty((0, 5))
        self.lamps: list[Lamp] = []
        self.haze_distance_m = self.look.between(900, 2200)
        self.room_m: Point | None = None
        """Half the width and depth of the room, if this is one."""

    def pave(self, paint: s.Paint, x_m: Span = EVERYWHERE, z_m: Span = EVERYWHERE, level_m: float = 0) -> None:
        self.ground.zones.append(Zone(paint, x_m, z_m, level_m))

    def keep_clear(self, x: float = 0, z: float = 0, width: float = 5, depth: float = 5) -> None:
        self.clearings = np.vstack([self.clearings, [x, z, width / 2, depth / 2, 0]])

    def add(self, model: Model) -> None:
        self.loose.append(model)

    def fix(self, model: Model, x: float = 0, z: float = 0, heading_deg: float = 0) -> None:
        """Stand part of the structure on y = 0, whatever is there already."""
        item = Item.of(model)
        base = None if item.extent is None else footprint(item.extent, x, z, heading_deg)
        self._settle(item.model.turned(heading_deg).moved(x, 0, z), base, is_fixed=True)

    def put(self, thing: Maker | Item, x: float, z: float, heading_deg: float = 0) -> bool:
        item = thing if isinstance(thing, Item) else Item.of(thing(self.look))
        base = None if item.extent is None else footprint(item.extent, x, z, heading_deg)
        if base is not None and overlaps(base, np.vstack([self.footprints, self.clearings])).any():
            return False
        self._settle(item.model.turned(heading_deg).moved(x, self.floor_m(x, z), z), base, is_fixed=False)
        return True

    def floor_m(self, x: float, z: float) -> float:
        height_m = float(self.ground.heights_m(np.array(x), np.array(z)))
        # Far cells are coarse, so what stands on a slope is sunk to be sure of meeting the ground.
        is_on_slope = self.ground.relief is not None and height_m != self.ground.zone_at(x, z).level_m
        return height_m - is_on_slope * min(0.01 * float(np.hypot(x, z)), abs(height_m))

    def stand(self, thing: Standing) -> None:
        self.standing.append(thing)
        self.footprints = np.vstack([self.footprints, thing.footprint])

    def remove(self, indices: list[int]) -> None:
        self.standing = [thing for index, thing in enumerate(self.standing) if index not in indices]
        self.footprints = np.delete(self.footprints, indices, axis=0)

    def variants(self, make: Maker, count: int = 5) -> Iterator[Item]:
        """An endless supply drawn from a few, since making an object costs far more than placing it."""
        made = []
        for _ in range(count):
            made.append(Item.of(make(self.look)))
            yield made[-1]
        while True:
            yield self.look.pick(*made)

    def scatter(
        self, make: Maker, count: int, near_m: float = 0, far_m: float = 0, on: s.Surface | None = None
    ) -> None:
        """At any heading: between two distances from the origin if they are given, otherwise about the room."""
        for _, item in zip(range(count), self.variants(make), strict=False):
            for _ in range(12):
                x, z = self.anywhere(near_m, far_m)
                surface = self.ground.zone_at(x, z).paint.surface
                is_suited = surface is on if on else surface is not s.WATER
                is_outside = self.room_m and far_m and abs(x) < self.room_m[0] + 4 and abs(z) < self.room_m[1] + 4
                if is_suited and not is_outside and self.put(item, x, z, self.look.between(0, 360)):
                    break

    def anywhere(self, near_m: float = 0, far_m: float = 0) -> Point:
        if self.room_m and not far_m:
            half_width, half_depth = self.room_m
            return self.look.between(-half_width, half_width), self.look.between(-half_depth, half_depth)
        distance_m, angle = self.look.between(near_m, far_m), self.look.between(0, 2 * np.pi)
        return distance_m * np.sin(angle), distance_m * np.cos(angle)

    def row(
        self, make: Maker, start: Point, end: Point, step_m: float, heading_deg: float = 0, share: float = 1
    ) -> None:
        """Evenly along a line, filling the given share of its places."""
        count = int(np.hypot(end[0] - start[0], end[1] - start[1]) / step_m + 1e-6) + 1
        for (x, z), item in zip(np.linspace(start, end, count), self.variants(make), strict=False):
            if self.look.chance(share):
                self.put(item, x, z, heading_deg)

    def grid(self, make: Maker, x_m: Span, z_m: Span, steps_m: Point, heading_deg: float = 0, share: float = 1) -> None:
        items = self.variants(make)
        for x in spaced(x_m, steps_m[0]):
            for z in spaced(z_m, steps_m[1]):
                if self.look.chance(share):
                    self.put(next(items), x, z, heading_deg)

    def ring(self, make: Maker, count: int, near_m: float, far_m: float) -> None:
        """All round the origin and facing it, so that no direction is left bare."""
        start_deg = self.look.between(0, 360)
        for index, item in zip(range(count), self.variants(make, 8), strict=False):
            for _ in range(6):
                angle_deg = start_deg + 360 * (index + self.look.between(-0.35, 0.35)) / count
                distance_m = self.look.between(near_m, far_m)
                x, z = distance_m * np.sin(np.radians(angle_deg)), distance_m * np.cos(np.radians(angle_deg))
                if self.ground.zone_at(x, z).paint.surface is not s.WATER and self.put(item, x, z, angle_deg + 180):
                    break

    def beside(self, *makers: Maker) -> None:
        """Each as near to the middle as the clearings allow, and facing it: these give the cameras parallax."""
        angle_deg = self.look.between(0, 360)
        for make in makers:
            item = Item.of(make(self.look))
            for attempt in range(48):
                # The golden angle keeps each next one far from those before it.
                angle_deg, distance_m = angle_deg + 137.5, 2.6 + 0.05 * attempt
                x, z = distance_m * np.sin(np.radians(angle_deg)), distance_m * np.cos(np.radians(angle_deg))
                heading_deg = 90 * round(angle_deg / 90) + 180 + self.look.pick(0, 0, -15, 15)
                is_inside = self.room_m is None or (abs(x) < self.room_m[0] and abs(z) < self.room_m[1])
                if is_inside and self.ground.zone_at(x, z).level_m == 0 and self.put(item, x, z, heading_deg):
                    break

    def _settle(self, model: Model, base: Floats | None, *, is_fixed: bool) -> None:
        if base is None:
            self.add(model)
        else:
            self.stand(Standing(model, base, is_fixed))


def spaced(span: Span, step_m: float) -> list[float]:
    """As many places as fit at that step, centred in the span."""
    count = int((span[1] - span[0]) / step_m + 1e-6) + 1
    return [(span[0] + span[1]) / 2 + (index - (count - 1) / 2) * step_m for index in range(count)]
