"""Turned rectangles on the floor, as rows of (x, z, half width, half depth, heading in radians)."""

import numpy as np

from rushes.rendering.environments.kit.model import Model
from rushes.schemas.arrays import Bools, Floats

HEADROOM_M = 2.25
"""What is wholly above this takes no floor."""
FLAT_M = 0.04
"""What is wholly below this can be walked on."""


def standing_extent(model: Model) -> Floats | None:
    """The least and greatest (x, z) of the triangles that a person could walk into."""
    corners = np.concatenate([part.positions[part.triangles] for part in model.parts])
    heights = corners[..., 1]
    points = corners[(heights.min(1) < HEADROOM_M) & (heights.max(1) > FLAT_M)].reshape(-1, 3)[:, ::2]
    return np.array([points.min(0), points.max(0)]) if len(points) else None


def footprint(extent: Floats, x: float, z: float, heading_deg: float) -> Floats:
    heading = np.radians(heading_deg)
    middle = extent.mean(0) @ _axes(np.array(heading))
    return np.array([x + middle[0], z + middle[1], *(extent[1] - extent[0]) / 2, heading])


def overlaps(one: Floats, others: Floats) -> Bools:
    """Which of `others` share floor with `one`: those that no side of either separates from it."""
    own_axes, other_axes = _axes(one[4]), _axes(others[:, 4])
    offsets = others[:, :2] - one[:2]
    alignment = abs(other_axes @ own_axes.T)
    on_own = abs(offsets @ own_axes.T) < one[2:4] + (others[:, 2:4, None] * alignment).sum(1) - 1e-6
    on_other = abs((other_axes * offsets[:, None]).sum(2)) < others[:, 2:4] + alignment @ one[2:4] - 1e-6
    is_touching: Bools = np.all(on_own & on_other, axis=1)
    return is_touching


def distances_m(points: Floats, footprints: Floats) -> Floats:
    """(P, F) from points (x, z); 0 inside."""
    x, z, half_width, half_depth, heading = footprints.T.astype(np.float32)
    dx, dz = points[:, :1].astype(np.float32) - x, points[:, 1:].astype(np.float32) - z
    across = np.maximum(abs(dx * np.cos(heading) - dz * np.sin(heading)) - half_width, 0)
    along = np.maximum(abs(dx * np.sin(heading) + dz * np.cos(heading)) - half_depth, 0)
    distances: Floats = np.sqrt(across**2 + along**2)
    return distances


def _axes(heading: Floats) -> Floats:
    """(..., 2, 2): rows are a turned object's x and z."""
    cosine, sine = np.cos(heading), np.sin(heading)
    return np.stack([cosine, -sine, sine, cosine], -1).reshape(*np.shape(heading), 2, 2)
