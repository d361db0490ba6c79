"""What all garments share: a dummy to drape them on, the winding of their fabric, and their trimmings."""

from dataclasses import replace

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.figures.fabrics import TILE_M
from rushes.rendering.figures.outfit import on_left
from rushes.rendering.figures.physique import Physique
from rushes.rendering.figures.skeleton import ARM, MIRROR, share
from rushes.rendering.figures.surfaces import (
    Field,
    Surface,
    compass,
    ellipsoid,
    hull_radii,
    join,
    loft,
    ramp,
    turns_about_y,
)
from rushes.schemas.arrays import Floats

AROUND = compass(40)
LEVELS_M = np.arange(1.4, 0.2, -0.02)


class Dummy:
    """A body's smooth suit, and the outline that a tape measure would take round its trunk and legs at each level."""

    def __init__(self, body: Physique) -> None:
        self.body = body
        self.suit = body.surface(body.model.suit_triangles)
        self.suit = replace(self.suit, normals=unit(self.suit.smoothed(self.suit.normals, 2)))
        self.axis = np.array([0, 0, body.joint("spine_02")[2] + 0.01])
        self._trunk = self.suit.cut(lambda suit: 0.25 - share(suit.weights, *ARM))
        self.radii = np.array([hull_radii(self.section(y) - self.axis, AROUND, AROUND) for y in LEVELS_M])

    def section(self, y: float) -> Floats:
        """Where the edges of trunk and legs cross a level."""
        start = self._trunk.positions[self._trunk.triangles[:, :2]].reshape(-1, 3)
        end = self._trunk.positions[self._trunk.triangles[:, 1:]].reshape(-1, 3)
        crosses = (start[:, 1] > y) != (end[:, 1] > y)
        start, end = start[crosses], end[crosses]
        return np.asarray(start + (end - start) * ((y - start[:, 1]) / (end - start)[:, 1])[:, None])

    def level(self, neutral_y: float) -> float:
        """The height on this body of a height on the neutral one."""
        reference = self._trunk.reference[:, 1]
        return neutral_y + float((self._trunk.positions[:, 1] - reference)[abs(reference - neutral_y) < 0.03].mean())

    def hanging_radii(self, from_y: float, slope: float) -> Floats:
        """The outlines of cloth that falls from a level, and comes back in no faster than a slope."""
        radii = self.radii.copy()
        for row in np.flatnonzero(from_y > LEVELS_M[1:]) + 1:
            radii[row] = np.maximum(radii[row], radii[row - 1] - slope * (LEVELS_M[0] - LEVELS_M[1]))
        return radii

    def draped(self, radii: Floats) -> Surface:
        """The suit with the hollows of its trunk filled out to these outlines."""
        suit, offsets = self.suit, (self.suit.positions - self.axis) * [1, 0, 1]
        columns = np.array([np.interp(-suit.positions[:, 1], -LEVELS_M, column) for column in radii.T])
        whole, part = np.divmod(turns_about_y(offsets) * len(AROUND), 1)
        left, right = (columns[(whole.astype(int) + step) % len(AROUND), np.arange(len(part))] for step in (0, 1))
        gap = (left + part * (right - left) - np.linalg.norm(offsets, axis=1)).clip(0)
        y = suit.reference[:, 1]
        gap *= ramp(share(suit.weights, *ARM), 0.2, 0.02) * ramp(y, 1.33, 1.25) * ramp(y, 0.79, 0.87)
        positions = suit.positions + suit.smoothed(gap[:, None] * unit(offsets), 1)
        draped = suit.moved_to(positions)
        return replace(draped, normals=unit(suit.smoothed(draped.normals, 2)))

    def limb(self, points: Floats, *joints: str) -> tuple[Floats, Floats, Floats]:
        """For points on either side: the distance along a left limb, the offset from it, and the turn around it."""
        top, middle, end = (self.body.joint(f"{joint}_l") for joint in joints)
        left, upper, lower = on_left(points) - middle, unit(middle - top), unit(end - middle)
        bend = ramp(left @ (upper + lower), -0.12, 0.12)[:, None]
        direction = unit(upper + bend * (lower - upper))
        along = (left * direction).sum(axis=1)
        offsets = left - along[:, None] * direction
        outward = unit(np.cross([0, 0, 1], direction))
        turns = np.arctan2((offsets * np.cross(direction, outward)).sum(axis=1), (offsets * outward).sum(axis=1))
        return along, offsets * np.where(points[:, :1] < 0, MIRROR, 1), turns / (2 * np.pi)

    def widened(self, cloth: Surface, least_radii_m: Floats, amounts: Floats, *joints: str) -> Surface:
        """With its sleeves or legs let out."""
        _, offsets, _ = self.limb(cloth.positions, *joints)
        gap = (least_radii_m - np.linalg.norm(offsets, axis=1)).clip(0) * amounts
        return cloth.moved_to(cloth.positions + gap[:, None] * unit(offsets))

    def wound_on_trunk(self, cloth: Surface) -> Surface:
        offsets = cloth.positions - self.axis
        # On top of the shoulders the cloth runs inward, not upward.
        inward = ramp(cloth.reference[:, 1], 1.25, 1.4) * (0.13 - abs(offsets[:, 2]))
        return cloth.wrapped(turns_about_y(offsets), 4, -(offsets[:, 1] + 0.4 * inward) / TILE_M)

    def wound_on_limbs(self, cloth: Surface, repeats: float, *joints: str) -> Surface:
        along, _, turns = self.limb(cloth.positions, *joints)
        return cloth.wrapped(turns, repeats, along / TILE_M)


def creased(cloth: Surface, depths_m: Floats, random: np.random.Generator) -> Surface:
    """With soft folds, which are darker in their troughs."""
    waves = random.normal(size=(3, 10)) * np.array([[32], [48], [32]])
    folds = np.sin(cloth.positions @ waves + random.uniform(0, 7, 10)).sum(axis=1) / 3
    heights = depths_m * np.tanh(folds)
    return cloth.moved_to(cloth.raised(heights).positions).tinted(0.9 + 30 * heights[:, None])


def patch(cloth: Surface, shade: float, *fields: Field, height_m: float = 0.003) -> Surface:
    """A second layer of the cloth, such as a pocket or a cuff."""
    piece = cloth.cut(*fields)
    piece = replace(piece, anchors=piece.raised(-0.002).positions).raised(height_m)
    edge = piece.hem()
    # An edge this thin would flicker if it were lit by its own normals.
    edge = replace(edge, normals=np.tile(piece.border().normals, (2, 1)))
    return join([piece.tinted(shade), edge.tinted(1.2 * shade)])


def within(axis: int, low: float, high: float) -> tuple[Field, Field]:
    """Between two planes of the neutral body; x counts from the middle to either side."""
    return (
        lambda cloth: on_left(cloth.reference)[:, axis] - low,
        lambda cloth: high - on_left(cloth.reference)[:, axis],
    )


def buttons(cloth: Surface, x: float, heights: Floats, radius_m: float, colour: Floats) -> Surface:
    """On the front of the cloth, at places on the neutral body."""
    line = cloth.cut(*within(2, 0.04, 1), lambda front: front.reference[:, 0] - x).border()
    on_line = np.flatnonzero(abs(line.reference[:, 0] - x) < 1e-6)
    on_line = on_line[np.argsort(line.reference[on_line, 1], kind="stable")]
    whole, part = np.divmod(np.interp(heights, line.reference[on_line, 1], np.arange(len(on_line))), 1)
    below = whole.astype(int)
    places = line.blend(on_line[below], on_line[np.minimum(below + 1, len(on_line) - 1)], part, line.triangles)
    rings = [ellipsoid(centre, [radius_m, radius_m, 0.003], 6) for centre in places.raised(0.004).positions]
    return join([loft(ring, weights, colour) for ring, weights in zip(rings, places.weights, strict=True)])
