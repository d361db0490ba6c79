"""HLG, PQ (ITU-R BT.2100) and wide gamuts to BT.709. Shadows and skin keep their light; highlights are rolled off."""

from functools import cache, partial

import av
import numpy as np
from av.video.reformatter import ColorTrc

from rushes.media.colour_table import ColourTable
from rushes.media.picture import Picture, planes_of
from rushes.schemas.arrays import Floats

REFERENCE_WHITE_NITS, PEAK_NITS = 203, 1000
"""BT.2408's, for which HLG is shown and most PQ is graded."""
KNEE = 0.5
"""Of reference white. Light up to here is unchanged."""
HLG_SYSTEM_GAMMA, DISPLAY_GAMMA = 1.2, 2.4
BT2020_LUMA = (0.2627, 0.6780, 0.0593)
TO_BT709 = {
    "bt2020": np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),
    "p3": np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
    "bt709": np.eye(3),
}


def tone_mapped(frame: av.VideoFrame, transfer: int, gamut: str) -> Picture:
    """From limited-range yuv420p10le with BT.2020's matrix."""
    return _table(transfer, gamut).applied(planes_of(frame, np.uint16), frame.width, frame.height, bits=10)


@cache
def _table(transfer: int, gamut: str) -> ColourTable:
    return ColourTable(partial(_to_bt709, transfer=transfer, gamut=gamut), BT2020_LUMA)


def _to_bt709(signal: Floats, transfer: int, gamut: str) -> Floats:
    to_nits = {int(ColorTrc.SMPTE2084): _pq_nits, int(ColorTrc.ARIB_STD_B67): _hlg_nits}.get(transfer)
    light = to_nits(signal) / REFERENCE_WHITE_NITS if to_nits else signal**DISPLAY_GAMMA
    light = np.maximum(light @ np.transpose(TO_BT709[gamut]), 0)
    if not to_nits:
        return np.asarray(light ** (1 / DISPLAY_GAMMA))
    # All three channels are scaled as the brightest is, which keeps the hue.
    brightest = np.maximum(light.max(axis=1, keepdims=True), KNEE)
    return np.asarray((light * _rolled_off(brightest) / brightest) ** (1 / DISPLAY_GAMMA))


def _rolled_off(light: Floats) -> Floats:
    """A hyperbola that leaves the knee at slope 1 and reaches white at the peak."""
    softness = 1 / (1 - KNEE) - 1 / (PEAK_NITS / REFERENCE_WHITE_NITS - KNEE)
    return np.asarray(np.minimum(KNEE + (light - KNEE) / (1 + softness * (light - KNEE)), 1))


def _pq_nits(signal: Floats) -> Floats:
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    root = signal.astype(np.float64) ** (1 / m2)
    return np.asarray(10_000 * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1))


def _hlg_nits(signal: Floats) -> Floats:
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return np.asarray(PEAK_NITS * (scene @ BT2020_LUMA)[:, None] ** (HLG_SYSTEM_GAMMA - 1) * scene)
