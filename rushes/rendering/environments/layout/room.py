"""A closed room with windows, and the ways of furnishing its walls and ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Maker
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import box, sheet
from rushes.rendering.environments.layout.ground import Span
from rushes.rendering.environments.layout.stage import Item, Point, Stage, spaced
from rushes.rendering.environments.objects import fittings
from rushes.rendering.meshes import Lamp

WALL_M = 0.3
WARM, COOL = (1.0, 0.88, 0.72), (0.96, 0.98, 1.0)
ALL_WALLS = (0, 1, 2, 3)
"""Wall 0 is at the least z and faces z; each next one is a quarter turn on, so wall 1 is at the least x."""
Patch = tuple[Span, Span]
"""Part of a wall: along it, and up it."""


class Windows(NamedTuple):
    width_m: float = 1.5
    heights_m: Span = (0.8, 2.6)
    step_m: float = 3.0
    walls: Sequence[int] = (1, 2)
    panes: tuple[int, int] = (2, 2)
    has_curtains: bool = False


@dataclass
class Room:
    """Builds itself on the stage. Its floor's sides are drawn within a tenth of those asked for."""

    stage: Stage
    size_m: tuple[float, float, float]
    floor: s.Paint
    wall: s.Paint
    windows: Windows = field(default_factory=Windows)
    dado: s.Paint | None = None
    ceiling: s.Paint = field(default_factory=lambda: s.PLASTER(0xE8E6E0))
    trim: s.Paint = s.WHITE
    light: tuple[float, float, float] = WARM
    skylights: float = 0
    """The share of the ceiling's bays that is open to the sky."""
    feature_wall: s.Paint | None = None

    def __post_init__(self) -> None:
        stage, look = self.stage, self.stage.look
        self.x, self.z = (self.size_m[axis] / 2 * look.between(0.95, 1.1) for axis in (0, 2))
        """Half its width and depth."""
        self.height = self.size_m[1] * look.between(1, 1.08)
        stage.room_m = stage.ground.core_m = (self.x, self.z)
        stage.ground.cell_m = max(0.3, (self.x + self.z) / 42)
        stage.pave(s.GRASS(0x66803E))
        stage.pave(self.floor, (-self.x - WALL_M, self.x + WALL_M), (-self.z - WALL_M, self.z + WALL_M))
        stage.keep_clear(look.between(-0.1, 0.1) * (self.x - 3), look.between(-0.1, 0.1) * (self.z - 3), 4.7, 4.2)
        self._taken: list[list[Patch]] = [[] for _ in ALL_WALLS]
        for wall in ALL_WALLS:
            self._build_wall(wall)
        self._build_ceiling()
        # Lamps hang well below the ceiling, or they would burn it out.
        lamp_y = min(self.height - 0.9, 0.72 * self.height)
        strength = 0.1 * (lamp_y**2 + (self.x**2 + self.z**2) / 6)
        colour = (self.light[0] * strength, self.light[1] * strength, self.light[2] * strength)
        stage.lamps = [Lamp((x * self.x, lamp_y, z * self.z), colour) for x in (-0.45, 0.45) for z in (-0.45, 0.45)]
        self.against(fittings.door, 1 + (self.x > 6))

    def inside(self, margin_m: float) -> tuple[Span, Span]:
        return (margin_m - self.x, self.x - margin_m), (margin_m - self.z, self.z - margin_m)

    def against(self, make: Maker, count: int = 1, walls: Sequence[int] = ALL_WALLS) -> None:
        """With its back to a wall, wherever there is room and it covers no window."""
        for _, item in zip(range(count), self.stage.variants(make), strict=False):
            for _ in range(25):
                wall = self.stage.look.pick(*walls)
                if self._back_onto(item, wall, self.stage.look.between(-1, 1) * self._half_sizes(wall)[0]):
                    break

    def centre(self, make: Maker, wall: int) -> None:
        """The main thing of a wall, as near to its middle as it will go."""
        item = Item.of(make(self.stage.look))
        for along_m in sorted(np.arange(-4, 4, 0.25), key=abs):
            if self._back_onto(item, wall, along_m):
                break

    def line(self, make: Maker, walls: Sequence[int], gap_m: float = 0.02) -> None:
        """Side by side along whole walls."""
        items = self.stage.variants(make)
        for wall in walls:
            half_m = self._half_sizes(wall)[0]
            along_m, item = 0.05 - half_m, next(items)
            while along_m < half_m:
                low, high = item.model.bounds_m
                if self._back_onto(item, wall, along_m - low[0]):
                    along_m, item = along_m + high[0] - low[0] + gap_m, next(items)
                else:
                    along_m += 0.2

    def hang(self, make: Maker, count: int, middle_m: float = 1.7, walls: Sequence[int] = ALL_WALLS) -> None:
        for _ in range(count):
            model = make(self.stage.look)
            low, high = model.bounds_m
            model = model.moved(0, middle_m - (low[1] + high[1]) / 2, 0.005 - low[2])
            for _ in range(15):
                wall = self.stage.look.pick(*walls)
                hung = model.moved(self.stage.look.between(-1, 1) * self._half_sizes(wall)[0])
                if self._is_bare(wall, patch := _patch(hung, 0.1)):
                    self._taken[wall].append(patch)
                    self.stage.add(self._onto(wall, hung))
                    break

    def fill(
        self, make: Maker, steps_m: Point, margin_m: float = 1.8, heading_deg: float = 0, share: float = 1
    ) -> None:
        self.stage.grid(make, *self.inside(margin_m), steps_m, heading_deg, share)

    def overhead(self, make: Maker, step_m: float) -> None:
        """A grid of things that hang down from their own y = 0."""
        x_m, z_m = self.inside(min(step_m / 2, 2))
        self.stage.add(make(self.stage.look).at(spaced(x_m, step_m), [self.height], spaced(z_m, step_m)))

    def beams(self, paint: s.Paint, step_m: float, depth_m: float = 0.22) -> None:
        beam = box(paint, (2 * self.x, depth_m, 0.7 * depth_m), (0, self.height - depth_m - 0.01, 0))
        self.stage.add(beam.at(zs=spaced(self.inside(0.8)[1], step_m)))

    def _half_sizes(self, wall: int) -> Point:
        """Half a wall's length, and its distance from the room's middle."""
        return (self.z, self.x) if wall % 2 else (self.x, self.z)

    def _onto(self, wall: int, model: Model) -> Model:
        return model.moved(z=-self._half_sizes(wall)[1]).turned(90 * wall)

    def _is_bare(self, wall: int, patch: Patch) -> bool:
        (left, right), (bottom, top) = patch
        return max(-left, right) < self._half_sizes(wall)[0] and not any(
            left < along[1] and along[0] < right and bottom < up[1] and up[0] < top for along, up in self._taken[wall]
        )

    def _back_onto(self, item: Item, wall: int, along_m: float) -> bool:
        low, high = item.model.bounds_m
        patch = (along_m + low[0], along_m + high[0]), (0, high[1] - 0.25)
        out_m = 0.035 - low[2] - self._half_sizes(wall)[1]
        cosine, sine = np.cos(wall * np.pi / 2), np.sin(wall * np.pi / 2)
        x, z = along_m * cosine + out_m * sine, out_m * cosine - along_m * sine
        if not (self._is_bare(wall, patch) and self.stage.put(item, x, z, 90 * wall)):
            return False
        self._taken[wall].append((patch[0], (0, high[1])))
        return True

    def _build_wall(self, wall: int) -> None:
        half_m, distance_m = self._half_sizes(wall)
        width_m, (sill_m, head_m), step_m, walls, panes, has_curtains = self.windows
        margin_m = width_m / 2 + 0.5
        middles = spaced((margin_m - half_m, half_m - margin_m), step_m) if wall in walls else []
        holes = [((middle - width_m / 2, middle + width_m / 2), (sill_m, head_m)) for middle in middles]
        paint = self.feature_wall if self.feature_wall and wall == 0 else self.wall
        dado_m = min(1.1, sill_m) if self.dado else 0
        shell = _panel(paint, (-half_m, half_m), (dado_m, self.height), holes)
        if self.dado:
            shell += _panel(self.dado, (-half_m, half_m), (0, dado_m), [])
            shell += box(self.trim, (2 * half_m, 0.05, 0.04), (0, dado_m - 0.055, 0))
        # The sun's shadows need an outer face too.
        outer = _panel(paint, (-half_m - WALL_M, half_m + WALL_M), (0, self.height + WALL_M), holes)
        shell += outer.turned(180).moved(z=-WALL_M) + box(self.trim, (2 * half_m, 0.12, 0.05))
        self.stage.fix(shell.moved(z=-distance_m), heading_deg=90 * wall)
        frame = fittings.window_frame(self.trim, width_m, head_m - sill_m, WALL_M, panes).moved(y=sill_m)
        if has_curtains:
            frame += fittings.curtains(s.FABRIC(self.stage.look.palette[0]), width_m, head_m + 0.15)
        self.stage.add(self._onto(wall, frame.at(middles)))
        spare_m = 0.3 if has_curtains else 0.08
        self._taken[wall] += [((left - spare_m, right + spare_m), up) for (left, right), up in holes]

    def _build_ceiling(self) -> None:
        x_m, z_m = self.inside(1.6)
        reach_m = 1.5 * np.sqrt(self.skylights)
        middles = [(x, z) for x in spaced(x_m, 3) for z in spaced(z_m, 3)] if self.skylights else []
        holes = [((x - reach_m, x + reach_m), (z - reach_m, z + reach_m)) for x, z in middles]
        x_m, z_m = self.inside(-WALL_M)
        self.stage.add(_panel(self.ceiling, *self.inside(0), holes).tilted(90).moved(y=self.height))
        self.stage.add(_panel(self.ceiling, x_m, z_m, holes).tilted(-90).moved(y=self.height + WALL_M))
        frame = fittings.window_frame(self.trim, 2 * reach_m, 2 * reach_m, WALL_M, (2, 2)).moved(y=-reach_m).tilted(90)
        self.stage.add(join(frame.moved(x, self.height, z) for x, z in middles))


def _patch(model: Model, margin_m: float) -> Patch:
    low, high = model.bounds_m
    return (low[0] - margin_m, high[0] + margin_m), (low[1] - margin_m, high[1] + margin_m)


def _panel(paint: s.Paint, along_m: Span, up_m: Span, holes: list[Patch]) -> Model:
    """Upright, facing z, with holes cut out, and darker toward its edges as a room's corners are."""
    lines = []
    for axis, (low, high) in enumerate((along_m, up_m)):
        insets = np.array([0, 0.2, 0.7])
        insets = insets[insets < (high - low) / 2]
        edges = [edge for hole in holes for edge in hole[axis]]
        lines.append(np.unique(np.round([*(low + insets), *(high - insets), *edges], 4)))
    x, y = np.meshgrid(*lines)
    (part,) = sheet(paint, np.stack([x, y, 0 * x], -1)).parts
    middle_x, middle_y, _ = part.positions[part.triangles].mean(1).T
    is_kept = np.ones(len(middle_x), bool)
    for (left, right), (bottom, top) in holes:
        is_kept &= ~((left < middle_x) & (middle_x < right) & (bottom < middle_y) & (middle_y < top))
    insets_m = [np.minimum(value - low, high - value) for value, (low, high) in ((x, along_m), (y, up_m))]
    shades = np.prod(1 - 0.3 * np.exp(-np.array(insets_m) / 0.3), axis=0).reshape(-1, 1)
    return Model((part._replace(triangles=part.triangles[is_kept], colours=part.colours * shades),))
