"""The ground: one grid out to the horizon, divided among paints so that no two lie on top of each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import grid_triangles, sheet
from rushes.rendering.environments.layout.footprints import distances_m
from rushes.schemas.arrays import Floats, Ints

EDGE_M = 600
"""Half the ground's side, which keeps its corners within 900 m of every camera."""
Span = tuple[float, float]
EVERYWHERE = (-EDGE_M, EDGE_M)
Field = Callable[[Floats, Floats], Floats]
"""A value at each (x, z)."""


class Zone(NamedTuple):
    paint: s.Paint
    x_m: Span = EVERYWHERE
    z_m: Span = EVERYWHERE
    level_m: float = 0


def waves(rng: np.random.Generator, wavelength_m: float) -> Field:
    """Smooth noise, mostly within -1 to 1."""
    angles, phases = rng.uniform(0, 2 * np.pi, (2, 8))
    rates = 2 * np.pi / wavelength_m * np.geomspace(0.5, 2, 8)

    def value(x: Floats, z: Floats) -> Floats:
        along = np.multiply.outer(x, rates * np.cos(angles)) + np.multiply.outer(z, rates * np.sin(angles))
        total: Floats = np.sin(along + phases).sum(-1) / 3.5
        return total

    return value


@dataclass
class Ground:
    zones: list[Zone] = field(default_factory=list)
    """A later one replaces those before it."""
    relief: Field | None = None
    stains: list[tuple[s.Surface, Floats, Field]] = field(default_factory=list)
    """A surface, a colour, and how much of it shows at each place."""
    core_m: tuple[float, float] = (11, 11)
    """Within this of the origin the grid is fine enough to carry contact shadows."""
    cell_m: float = 0.55

    def zone_indices(self, x: Floats, z: Floats) -> Ints:
        indices = np.zeros(np.shape(x), int)
        for index, (_, (left, right), (back, front), _) in enumerate(self.zones):
            indices[(left <= x) & (x <= right) & (back <= z) & (z <= front)] = index
        return indices

    def zone_at(self, x: float, z: float) -> Zone:
        return self.zones[int(self.zone_indices(np.array(x), np.array(z)))]

    def heights_m(self, x: Floats, z: Floats) -> Floats:
        levels: Floats = np.array([zone.level_m for zone in self.zones], float)[self.zone_indices(x, z)]
        return levels + self.relief(x, z) if self.relief else levels

    def model(self, footprints: Floats, rng: np.random.Generator) -> Model:
        x, z = np.meshgrid(self._lines(0), self._lines(1)[::-1])
        points = np.stack([x, self.relief(x, z) if self.relief else 0 * x, z], -1)
        (whole,) = sheet(s.PLAIN(), points, points[..., ::2]).parts
        owners = self.zone_indices(*whole.positions[whole.triangles].mean(1)[:, ::2].T)
        shades = (1 + 0.07 * waves(rng, 5)(x, z) + 0.06 * waves(rng, 40)(x, z)).reshape(-1, 1)
        is_near = (np.hypot(x, z) < 2 * max(self.core_m)).ravel()
        gaps_m = distances_m(whole.positions[is_near][:, ::2], footprints).min(1, keepdims=True, initial=9)
        shades[is_near] *= 1 - 0.4 * np.exp(-gaps_m / 0.3)
        pieces = []
        for index, (paint, _, _, level_m) in enumerate(self.zones):
            colours = np.broadcast_to(paint.colour, whole.positions.shape)
            for surface, colour, amount in self.stains:
                if surface is paint.surface:
                    colours = colours + (colour - colours) * np.clip(amount(x, z), 0, 1).reshape(-1, 1)
            piece = whole._replace(
                surface=paint.surface,
                uvs=whole.uvs / paint.surface.tile_m,
                colours=colours * shades,
                triangles=grid_triangles(*x.shape)[owners == index],
            )
            pieces.append(Model((piece,)).moved(y=level_m))
        return join(pieces)

    def _lines(self, axis: int) -> Floats:
        core_m = self.core_m[axis]
        fine = np.linspace(-core_m, core_m, round(2 * core_m / self.cell_m) + 1)
        coarse = core_m + np.geomspace(2, EDGE_M - core_m + 2, 23 if self.relief else 9)[1:] - 2
        borders = np.array([zone.z_m if axis else zone.x_m for zone in self.zones], float).ravel()
        lines = np.concatenate([fine, coarse, -coarse])
        return np.unique(np.concatenate([lines[abs(lines[:, None] - borders).min(1) > 0.1], borders]))
