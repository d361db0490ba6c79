"""Convex solids in the engine's space: X forward, Y right, Z up, left-handed, centimetres."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


def axes_of(roll=0.0, pitch=0.0, yaw=0.0):
    """Columns forward, right, up. Positive yaw turns right, pitch looks up, and roll lowers the right side."""
    forward, right, up = np.eye(3)
    forward, right = _turn(forward, right, yaw)
    forward, up = _turn(forward, up, pitch)
    up, right = _turn(up, right, roll)
    return np.stack([forward, right, up], axis=1)


def _turn(first, second, degrees):
    """Turn `first` toward `second`, in their plane."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return cos * first + sin * second, cos * second - sin * first


def angles_of(axes):
    """(roll, pitch, yaw), each within 180 degrees."""
    forward, right, _ = axes.T
    pitch = np.degrees(np.arctan2(forward[2], np.hypot(forward[0], forward[1])))
    yaw = np.degrees(np.arctan2(forward[1], forward[0]))
    _, level_right, level_up = axes_of(0, pitch, yaw).T
    return float(np.degrees(np.arctan2(-right @ level_up, right @ level_right))), float(pitch), float(yaw)


@dataclass
class Solid:
    shape: str  # "box", "ball" or "cylinder" (upright)
    centre: np.ndarray
    half_size: np.ndarray
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))
    colour: tuple = (0.5, 0.5, 0.5)
    pattern_cm: float = 0.0  # wavelength; 0 is plain
    lit: bool = True

    def corners(self):
        return self.centre + (CORNERS * self.half_size) @ self.axes.T

    def cast(self, origin, rays):
        """How many ray lengths away the front surface is (inf: missed). `rays` has shape (3, ...)."""
        to_unit = (self.axes / self.half_size).T
        start = to_unit @ (origin - self.centre)
        step = np.tensordot(to_unit, rays, 1)
        round_axes = {"box": 0, "cylinder": 2, "ball": 3}[self.shape]
        enter, leave = -np.inf, np.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            if round_axes:
                square = (step[:round_axes] ** 2).sum(0)
                middle = -np.tensordot(start[:round_axes], step[:round_axes], 1) / square
                half = np.sqrt(middle**2 - ((start[:round_axes] ** 2).sum() - 1) / square)
                enter, leave = middle - half, middle + half
            for axis in range(round_axes, 3):
                low, high = (-1 - start[axis]) / step[axis], (1 - start[axis]) / step[axis]
                enter, leave = np.maximum(enter, np.minimum(low, high)), np.minimum(leave, np.maximum(low, high))
            return np.where((enter <= leave) & (enter > 0), enter, np.inf)

    def normals(self, local):
        """Outward normals at points on the surface, both (3, n) in the solid's own axes."""
        unit = local / self.half_size[:, None]
        if self.shape == "box":
            return np.sign(unit) * (np.abs(unit) == np.abs(unit).max(0))
        normals = unit / self.half_size[:, None]
        if self.shape == "cylinder":
            on_cap = np.abs(unit[2]) > 1 - 1e-9
            normals = normals * np.stack([~on_cap, ~on_cap, on_cap])
        return normals / np.linalg.norm(normals, axis=0)

    def nearest(self, point):
        """The nearest point of the solid. Round shapes collide with their smallest radius, as in the engine."""
        local = (point - self.centre) @ self.axes
        nearest = np.minimum(np.maximum(local, -self.half_size), self.half_size)
        if round_axes := {"box": 0, "cylinder": 2, "ball": 3}[self.shape]:
            part, radius = local[:round_axes], self.half_size[:round_axes].min()
            nearest[:round_axes] = part * radius / max(np.linalg.norm(part), radius)
        return self.centre + self.axes @ nearest

    def sweep(self, start, direction, length, radius):
        """Where a moving ball first touches: (distance, point, normal), or None."""
        distance, normal = 0.0, -direction
        # The gap to a convex solid is convex along a line, so Newton's steps never overshoot.
        for _ in range(50):
            centre = start + direction * distance
            point = self.nearest(centre)
            gap = float(np.linalg.norm(centre - point))
            if gap > 1e-6:
                normal = (centre - point) / gap
            if gap - radius < 1e-4:
                break
            closing = -float(normal @ direction)
            if closing <= 1e-12:
                return None
            distance += (gap - radius) / closing
            if distance > length:
                return None
        if radius == 0 and distance > 0:
            normal = self.axes @ self.normals(((point - self.centre) @ self.axes)[:, None])[:, 0]
        return distance, point, normal / (np.linalg.norm(normal) or 1)

    def swallows(self, point, radius):
        """Whether a ball lies wholly inside, where it touches none of the surface's triangles."""
        inside = np.allclose(self.nearest(point), point, rtol=0, atol=1e-6)
        return inside and bool((np.abs((point - self.centre) @ self.axes) + radius < self.half_size).all())
