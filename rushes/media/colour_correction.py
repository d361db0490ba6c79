"""A camera's colour calibration, as NeRSemble gives it."""

from functools import lru_cache, partial, reduce

import numpy as np

from rushes.media.colour_table import ColourTable
from rushes.media.picture import LUMA_WEIGHTS, Picture
from rushes.schemas.arrays import Floats
from rushes.schemas.sources import ColourCorrection

_PAIRS = "r g b rg rb gb"
_SQUARES = f"{_PAIRS} rr gg bb"
_CUBES = "rrr ggg bbb"
_CUBIC = f"{_SQUARES} rgb rrg ggb bbr rrb ggr bbg {_CUBES}"
CHEUNG_TERMS = {
    len(terms.split()): terms.split()
    for terms in (
        "r g b",
        "r g b 1",
        "r g b rgb 1",
        f"{_PAIRS} 1",
        f"{_PAIRS} rgb 1",
        f"{_SQUARES} 1",
        f"{_SQUARES} rgb 1",
        f"{_SQUARES} rgb {_CUBES} 1",
        f"{_SQUARES} rgb rrg ggb bbr {_CUBES}",
        f"{_SQUARES} rgb rrg ggb bbr {_CUBES} 1",
        _CUBIC,
        f"{_CUBIC} 1",
        f"{_CUBIC} rrgb rggb rgbb",
        f"{_CUBIC} rrrg rrrb gggr gggb bbbr bbbg rrgb rggb rgbb rrgg rrbb ggbb rrrr gggg bbbb 1",
    )
}
"""The polynomials of Cheung et al. (2004) by their number of terms, in the order that colour-science uses."""


def corrected(picture: Picture, correction: ColourCorrection) -> Picture:
    return _table(correction).applied((picture.y, picture.u, picture.v), picture.width, picture.height)


@lru_cache(maxsize=4)
def _table(correction: ColourCorrection) -> ColourTable:
    change = _polynomial if correction.kind == "affine" else _in_linear_light
    return ColourTable(partial(change, matrix=np.array(correction.matrix, np.float32)), LUMA_WEIGHTS.tolist())


def _polynomial(rgb: Floats, matrix: Floats) -> Floats:
    factors = dict(zip("rgb1", [*np.ascontiguousarray(rgb.T), np.ones_like(rgb[:, 0])], strict=True))
    terms = [reduce(np.multiply, (factors[name] for name in term)) for term in CHEUNG_TERMS[matrix.shape[1]]]
    return np.asarray((matrix @ np.stack(terms)).T)


def _in_linear_light(srgb: Floats, matrix: Floats) -> Floats:
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    light = _polynomial(light, matrix).clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
