"""Ray-casts solids through a pinhole camera, into linear colour and planar depth."""

from dataclasses import dataclass

import numpy as np

from .solids import axes_of

SKY_DEPTH_CM = 1e8
SUN = np.array([0.48, 0.36, 0.8])
WAVES = np.array([[0.8, 0.5, 0.33], [-0.41, 0.62, 0.55], [0.23, -0.31, 0.47]])


@dataclass(frozen=True)
class View:
    location: np.ndarray
    rotator: tuple  # roll, pitch, yaw
    focal_mm: float
    sensor_mm: tuple
    near_cm: float = 10.0
    keeps_aspect: bool = True


def take_picture(solids, view, size, jitter=(0.0, 0.0), has_sky=True):
    """Colour (3, height, width) and depth (height, width)."""
    width, height = size
    axes = axes_of(*view.rotator)
    focal_px = width * view.focal_mm / view.sensor_mm[0]
    if view.keeps_aspect:  # The whole filmback is fitted into the picture, with black bars.
        focal_px = min(focal_px, height * view.focal_mm / view.sensor_mm[1])
    across = (np.arange(width) + 0.5 + jitter[0] - width / 2) / focal_px
    upward = (height / 2 - np.arange(height) - 0.5 - jitter[1]) / focal_px
    forward, right, up = axes.T[:, :, None, None]
    rays = forward + right * across + up * upward[:, None]

    depth, owner = np.full((height, width), SKY_DEPTH_CM), np.full((height, width), -1)
    for number, solid in enumerate(solids):
        window = _window((solid.corners() - view.location) @ axes, focal_px, size)
        if window is None:
            continue
        # A ray advances one centimetre along the optical axis, so its length count is planar depth.
        found = solid.cast(view.location, rays[:, *window])
        nearer = (found < depth[window]) & (found >= view.near_cm)
        depth[window][nearer], owner[window][nearer] = found[nearer], number

    rays, owner = rays.reshape(3, -1), owner.ravel()
    colour = np.zeros((3, height * width))
    for number in np.flatnonzero(np.bincount(owner + 1)) - 1:
        pixels = np.flatnonzero(owner == number)
        if number >= 0:
            points = view.location[:, None] + rays[:, pixels] * depth.ravel()[pixels]
            colour[:, pixels] = _shade(solids[number], points)
        elif has_sky:
            rise = rays[2, pixels] / np.linalg.norm(rays[:, pixels], axis=0)
            colour[:, pixels] = np.array([[0.5], [0.62], [0.8]]) - np.array([[0.35], [0.3], [0.1]]) * np.abs(rise)
    colour = colour.reshape(3, height, width)
    if view.keeps_aspect:
        half_width, half_height = np.array(view.sensor_mm) / view.focal_mm / 2 + 0.5 / focal_px
        colour *= (np.abs(across) <= half_width) & (np.abs(upward) <= half_height)[:, None]
    return colour, depth


def _window(corners, focal_px, size):
    """The rows and columns that a box round a solid can cover."""
    if (corners[:, 0] <= 0).all():
        return None
    if (corners[:, 0] <= 1).any():
        return slice(None), slice(None)
    pixels = np.array(size) / 2 + focal_px * corners[:, 1:] * (1, -1) / corners[:, :1]
    left, top = np.clip(pixels.min(0) - 2, 0, size).astype(int)
    right, bottom = np.clip(pixels.max(0) + 2, 0, size).astype(int)
    return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None


def _shade(solid, points):
    """Matte, so a point has one colour from every camera; the pattern is smooth, so small pictures do not alias."""
    local = solid.axes.T @ (points - solid.centre[:, None])
    colour = np.array(solid.colour)[:, None]
    if solid.pattern_cm:
        waves = np.sin((WAVES @ local * (2 * np.pi / solid.pattern_cm)).astype(np.float32))
        colour = colour * (0.65 + 0.2 * waves + 0.3 * waves[0] * waves[1])
    if solid.lit:
        colour = colour * (0.7 + 0.3 * (SUN @ solid.axes) @ solid.normals(local))
    return colour
