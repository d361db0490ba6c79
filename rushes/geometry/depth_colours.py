"""Depth as colours that a video autoencoder can take: log depth through the Spectral colour map."""

from typing import NamedTuple

import numpy as np

from rushes.schemas.arrays import Bools, Floats, Pixels

SPECTRAL = "9e0142 d53e4f f46d43 fdae61 fee08b ffffbf e6f598 abdda4 66c2a5 3288bd 5e4fa2"
"""ColorBrewer's eleven-class scheme, by Cynthia Brewer (Apache-2.0)."""
OFFSET_M = 0.5
MAX_FAR_OVER_NEAR = 50
MARGIN_HEIGHTS = 100 / 720
FALLBACK_RANGE_M = (0.1, 100.0)


class DepthRange(NamedTuple):
    nearest_m: float
    farthest_m: float


class DepthJitter(NamedTuple):
    """An augmentation that imitates the unknown scale of estimated depth. One serves a whole clip."""

    scale: float = 1
    """The near end of the colour map is this many times nearer than the nearest depth."""
    shift: float = 0
    """Added to the log depth once it runs from 0 to 1."""


NO_JITTER = DepthJitter()


def random_jitter(
    rng: np.random.Generator, probability: float = 1 / 3, max_scale: float = 2, max_shift: float = 0
) -> DepthJitter:
    """The defaults are those of DepthDirector's code, which has no shift. It always takes three numbers from `rng`."""
    chance, scale, shift = rng.uniform((0, 1, -max_shift), (1, max_scale, max_shift))
    return DepthJitter(float(scale), float(shift)) if chance < probability else NO_JITTER


def depth_range(depth_m: Floats, mask: Pixels | Bools | None = None) -> DepthRange:
    """Of the observed surfaces in (..., H, W), away from the picture's border."""
    height, width = depth_m.shape[-2:]
    margin = min(round(MARGIN_HEIGHTS * height), (width - 1) // 2)
    inner = np.s_[..., margin : height - margin, margin : width - margin]
    depths = depth_m[inner]
    counts = depths > 0 if mask is None else (depths > 0) & (mask[inner] > 0)
    if not counts.any():
        return DepthRange(*FALLBACK_RANGE_M)
    return DepthRange(float(depths.min(where=counts, initial=np.inf)), float(depths.max(where=counts, initial=0)))


def colour_depth(
    depth_m: Floats, span: DepthRange, jitter: DepthJitter = NO_JITTER, reverse_channels: bool = True
) -> Pixels:
    """RGB (..., 3). No surface gets the farthest colour. DepthDirector's files have their channels reversed.

    To colour a whole clip quickly, colour `depth_table(...)` once and look its codes up in the result.
    """
    near_m = span.nearest_m / jitter.scale
    far_m = min(span.farthest_m, MAX_FAR_OVER_NEAR * near_m)
    depths = np.where(depth_m > 0, np.clip(depth_m, near_m, far_m), far_m).astype(np.float64)
    level = np.log((depths + OFFSET_M) / near_m) / np.log((far_m + OFFSET_M) / near_m) + jitter.shift
    palette = _PALETTE[:, ::-1] if reverse_channels else _PALETTE
    colours: Pixels = np.take(palette, (np.clip(level, 0, 1) * 255).astype(np.uint8), axis=0)
    return colours


def _palette() -> Pixels:
    """256 colours from near to far."""
    stops = np.frombuffer(bytes.fromhex(SPECTRAL), np.uint8).reshape(-1, 3)[::-1] / 255
    channels = [np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
    return np.asarray(np.column_stack(channels) * 255 + 1e-9, np.uint8)  # Truncated, like the authors'.


_PALETTE = _palette()
