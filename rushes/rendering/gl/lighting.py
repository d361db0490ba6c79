"""The light in a scene other than the sun's, as uniforms of shaders/lighting.frag."""

from typing import Any

import numpy as np

from rushes.rendering.gl.resources import Resources
from rushes.rendering.gl.sky import LUMINANCE, Sky, panorama_directions, solid_angles
from rushes.rendering.meshes import Environment, Lamp
from rushes.schemas.arrays import Floats

MOST_LAMPS = 6
GROUND_ALBEDO = np.array([0.26, 0.24, 0.2])


def light_uniforms(resources: Resources, environment: Environment, sky: Sky, focus_m: Floats) -> dict[str, Any]:
    lamps = strongest_lamps(environment, focus_m)
    panorama = resources.texture((sky.panorama.shape[1], len(sky.panorama)), 3, "f4", sky.panorama, smooth=True)
    panorama.repeat_x = True
    width = sky.survey.shape[1]
    rays, angles = panorama_directions(width, sky.turn_rad), solid_angles(width)
    is_above = rays[..., 1] > 0
    skylight = np.einsum("hwc,hw->c", sky.survey, angles * rays[..., 1] * is_above) / np.pi
    ground = GROUND_ALBEDO * (skylight + sky.sunlight * max(sky.toward_sun[1], 0))
    # Walls and trees stand in part of the sky, and send back light that is less blue.
    surroundings = np.where(is_above[..., None], 0.7 * sky.survey + 0.3 * (sky.survey @ LUMINANCE)[..., None], ground)
    level = np.einsum("hwc,hw->c", surroundings, angles) / (4 * np.pi)
    slope = np.einsum("hwc,hwd,hw->cd", surroundings, rays, angles) / (2 * np.pi)
    # What stands in the sun lights the shaded side of whatever faces it.
    bounce, level_way = 0.5 * GROUND_ALBEDO * sky.sunlight, sky.toward_sun * [1, 0, 1]
    level, slope = level + 0.25 * bounce, slope - 0.4 * np.outer(bounce, level_way)
    horizon = np.median(sky.survey[width // 4 - 3 : width // 4].reshape(-1, 3), axis=0)
    if environment.is_indoor:
        lamplight = sum((_light_at(lamp, focus_m) for lamp in environment.lamps), np.zeros(3))
        level = 0.35 * lamplight + 0.35 * (0.5 * level + 0.5 * level @ LUMINANCE)
        slope = np.outer(level, [0.12, 0.2, 0.12] * np.array([sky.toward_sun[0], 1, sky.toward_sun[2]]))
        horizon = 0.5 * horizon + 0.5 * level
    return {
        "panorama": panorama,
        "turn": sky.turn_rad,
        "toward_sun": sky.toward_sun,
        "sunlight": sky.sunlight,
        "ambient_level": level,
        "ambient_slope": slope,
        "haze_colour": horizon,
        "haze_rate": float(np.log2(3) / environment.haze_distance_m),
        "lamp_positions": np.array([lamp.position_m for lamp in lamps]),
        "lamp_colours": np.array([lamp.colour for lamp in lamps]),
    }


def strongest_lamps(environment: Environment, focus_m: Floats) -> list[Lamp]:
    return sorted(environment.lamps, key=lambda lamp: -float(_light_at(lamp, focus_m) @ LUMINANCE))[:MOST_LAMPS]


def _light_at(lamp: Lamp, point_m: Floats) -> Floats:
    light: Floats = np.array(lamp.colour) / (1 + np.sum((lamp.position_m - point_m) ** 2))
    return light
