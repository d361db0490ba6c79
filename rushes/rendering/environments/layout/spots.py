"""Where on a finished stage a subject may stand."""

import numpy as np

from rushes.rendering.environments.layout.footprints import distances_m
from rushes.rendering.environments.layout.stage import Stage
from rushes.schemas.arrays import Floats

CLEAR_M = 1.65
CAMERA_M = 3.5
REACH_M = 9
LEAST_SPOTS, MOST_SPOTS = 12, 24
STEP_M = 0.25


def find_spots(stage: Stage) -> Floats:
    """Level and clear, spread apart, favouring those with room for cameras and yet something near for parallax."""
    half_width, half_depth = np.minimum(stage.room_m or (REACH_M, REACH_M), REACH_M)
    x, z = np.meshgrid(np.arange(-half_width, half_width, STEP_M), np.arange(-half_depth, half_depth, STEP_M))
    points = np.column_stack([x.ravel(), z.ravel()])
    footprints = stage.footprints[distances_m(np.zeros((1, 2)), stage.footprints)[0] < 2 * REACH_M]
    clearance_m = distances_m(points, footprints).min(1)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    compass = np.column_stack([np.sin(angles), np.cos(angles)])
    rims = points[:, None] + np.vstack([compass * CLEAR_M, compass * CLEAR_M / 2])
    heights_m = stage.ground.heights_m(*points.T)
    is_level = (stage.ground.heights_m(rims[..., 0], rims[..., 1]) == heights_m[:, None]).all(1)
    is_fit = is_level & (clearance_m >= CLEAR_M) & (heights_m >= 0)
    points, heights_m, clearance_m = points[is_fit], heights_m[is_fit], clearance_m[is_fit]

    stations = points[:, None, None] + compass[:, None] * np.linspace(2, CAMERA_M, 3)[:, None]
    is_free = distances_m(stations.reshape(-1, 2), footprints).min(1) > 0.2
    openness = is_free.reshape(len(points), len(compass), -1).all(2).mean(1)
    scores = np.minimum(openness, 0.6) - 0.25 * np.maximum(clearance_m - 2.6, 0) - 0.015 * np.hypot(*points.T)
    order = np.argsort(-(scores + stage.look.rng.uniform(0, 0.1, len(points))), kind="stable")
    for spacing_m in (1.5, 0.9, 0.45, 0.2):
        chosen: list[int] = []
        for index in order[: max(len(order) * 2 // 3, 4 * LEAST_SPOTS)]:
            if len(chosen) < MOST_SPOTS and (np.hypot(*(points[chosen] - points[index]).T) > spacing_m).all():
                chosen.append(index)
        if len(chosen) >= LEAST_SPOTS:
            break
    return np.column_stack([points[chosen, 0], heights_m[chosen], points[chosen, 1]])
