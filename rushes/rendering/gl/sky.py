"""A computed sky, or an HDRI, and the sunlight and ambient light that go with it.

Panoramas are equirectangular, with the zenith at the top, as seen from inside: azimuth falls from left to right.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rushes.schemas.arrays import Floats
from rushes.schemas.scene_plan import Light

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
PANORAMA_WIDTH_PX = 2048
SURVEY_WIDTH_PX = 256
WIDEST_HDRI_PX = 4096
LOWEST_SUN_DEG = 2
SUN_CONE_DEG = 8


@dataclass(frozen=True)
class Sky:
    panorama: Floats
    """(H, W, 3) in the units of `sunlight`: a white surface under a uniform sky of 1 shows 1."""
    turn_rad: float
    """Added to the panorama's azimuths to give the world's."""
    toward_sun: Floats
    sunlight: Floats
    """What a white surface that faces the sun shows."""
    survey: Floats
    """A small panorama without the sun."""


def direction(azimuth_rad: Floats | float, elevation_rad: Floats | float) -> Floats:
    level = np.cos(elevation_rad)
    parts = np.broadcast_arrays(np.sin(azimuth_rad) * level, np.sin(elevation_rad), np.cos(azimuth_rad) * level)
    return np.stack(parts, axis=-1)


def panorama_directions(width: int, turn_rad: float = 0) -> Floats:
    centres = (np.arange(width, dtype=np.float32) + 0.5) / width
    return direction(np.pi * (1 - 2 * centres) + turn_rad, np.pi * (0.5 - 2 * centres[: width // 2, None]))


def solid_angles(width: int) -> Floats:
    """(H, W), of a panorama's pixels."""
    level = np.sqrt(1 - panorama_directions(width)[..., 1] ** 2)
    angles: Floats = level * (4 * np.pi / level.sum())
    return angles


def computed_sky(light: Light, seed: int) -> Sky:
    toward_sun = direction(np.radians(light.sun_azimuth_deg), np.radians(light.sun_elevation_deg))
    cloudiness = min(max(light.cloudiness, 0.0), 1.0)
    air_mass = 1 / (max(toward_sun[1], 0) + 0.08)
    sun_colour = np.exp(-air_mass * np.array([0.03, 0.085, 0.19]))
    sun_colour /= sun_colour[0]
    sunlight = 1.05 * sun_colour * (1 - 0.96 * cloudiness**2.5) * (toward_sun[1] > 0)

    # The clear sky is smooth, so it is worked out small.
    rays = panorama_directions(2 * SURVEY_WIDTH_PX)
    height, near_sun = np.maximum(rays[..., 1:2], 0), (rays @ toward_sun)[..., None]
    dusk = np.clip(1 - toward_sun[1] / 0.45, 0, 1) * (0.35 + 0.65 * (0.5 + 0.5 * near_sun) ** 2)
    horizon = np.array([0.50, 0.60, 0.72]) * (1 - dusk) + np.array([0.95, 0.56, 0.32]) * dusk
    clear = np.array([0.075, 0.18, 0.46]) + (horizon - [0.075, 0.18, 0.46]) * np.exp(-4.5 * height)
    clear += sun_colour * (0.16 * np.exp(5 * (near_sun - 1)) + 0.7 * np.exp(90 * (near_sun - 1)))
    tint = 1 - (1 - sun_colour) * 0.55 * (1 - cloudiness**2)
    cloud = tint * (0.95 - 0.2 * cloudiness + 0.4 * np.exp(7 * (near_sun - 1)))
    clear += (0.8 * cloud - clear) * cloudiness**3

    panorama, cloud = (_resized(image, PANORAMA_WIDTH_PX) for image in (clear, cloud))
    upper = slice(PANORAMA_WIDTH_PX // 4)
    rays = panorama_directions(PANORAMA_WIDTH_PX)[upper]
    cover, shade = _clouds(rays, toward_sun, cloudiness, seed)
    panorama[upper] += (cloud[upper] * shade[..., None] - panorama[upper]) * cover[..., None]
    survey = _resized(panorama, SURVEY_WIDTH_PX)
    disc = np.exp(np.maximum(12000 * (rays @ toward_sun.astype(np.float32) - 1), -30)) * (1 - cover) ** 2
    panorama[upper] += disc[..., None] * (30 * sunlight).astype(np.float32)
    return Sky(panorama, 0.0, toward_sun, sunlight, survey)


def photographed_sky(light: Light, hdri: Floats) -> Sky:
    """Turned to put its brightest spot at the plan's azimuth. The sun's height and strength are the HDRI's own."""
    panorama = _resized(np.nan_to_num(hdri, posinf=0).clip(0), min(hdri.shape[1], WIDEST_HDRI_PX))
    small = _resized(panorama, SURVEY_WIDTH_PX)
    rays, angles, brightness = panorama_directions(SURVEY_WIDTH_PX), solid_angles(SURVEY_WIDTH_PX), small @ LUMINANCE
    peak = rays[np.unravel_index(brightness[: len(small) // 2].argmax(), brightness.shape)]
    near_peak = rays @ peak > np.cos(np.radians(SUN_CONE_DEG))
    excess = near_peak * np.clip(1 - np.median(brightness[near_peak]) / np.maximum(brightness, 1e-9), 0, 1)
    sun = small * (excess * angles / np.pi)[..., None]
    middle = np.einsum("hw,hwc->c", sun @ LUMINANCE, rays) + 1e-9 * peak
    elevation_rad = max(np.arctan2(middle[1], np.hypot(middle[0], middle[2])), np.radians(LOWEST_SUN_DEG))
    azimuth_rad = np.radians(light.sun_azimuth_deg)

    # HDRIs come in any units: bring the daylight to that of the computed sky, against which lamps are set.
    survey, sunlight = small * (1 - excess[..., None]), sun.sum(axis=(0, 1))
    skylight = np.average(survey @ LUMINANCE, weights=angles * (rays[..., 1] > 0))
    scale = np.float32(1 / max(1.8 * skylight + 0.5 * sunlight @ LUMINANCE, 1e-9))
    turn_rad = float(azimuth_rad - np.arctan2(middle[0], middle[2]))
    return Sky(panorama * scale, turn_rad, direction(azimuth_rad, elevation_rad), sunlight * scale, survey * scale)


def _clouds(rays: Floats, toward_sun: Floats, cloudiness: float, seed: int) -> tuple[Floats, Floats]:
    """How much a layer of cloud hides along each ray, and how bright it is there."""
    generator = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(512, 1 / 512)[:, None], np.fft.rfftfreq(512, 1 / 512))
    spectrum = np.fft.rfft2(generator.standard_normal((512, 512))) * (frequency**2 + 30) ** -0.9
    noise = np.fft.irfft2(spectrum).astype(np.float32)
    noise = (noise - noise.mean()) / noise.std()
    shift = np.round(4 * toward_sun[[2, 0]]).astype(int)
    sunward = np.roll(cv2.blur(noise, (5, 5)), tuple(-shift), axis=(0, 1))
    scale = np.float32(generator.uniform(55, 110)) / (rays[..., 1] + np.float32(0.16))
    x, y = rays[..., 0] * scale, rays[..., 2] * scale
    density, beyond = (cv2.remap(n, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) for n in (noise, sunward))
    thickness = density - (1.7 - 3.6 * cloudiness)
    cover = np.clip(thickness / 0.9, 0, 1)
    cover = cover * cover * (3 - 2 * cover) * np.clip(rays[..., 1] * 9, 0, 1)
    return cover, np.clip(1.05 - 0.1 * thickness + 0.13 * (density - beyond), 0.5, 1.2)


def _resized(panorama: Floats, width: int) -> Floats:
    method = cv2.INTER_AREA if width < panorama.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(panorama.astype(np.float32), (width, width // 2), interpolation=method))
