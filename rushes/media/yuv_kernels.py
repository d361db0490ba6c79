"""Decoded planes to RGB in one pass: much faster than swscale's exact path, and within rounding of it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from rushes.media.picture import RGB_TO_YUV
from rushes.schemas.arrays import Ints, Pixels

LANES = 32
FRACTION_BITS = 5
# Rows hold (luma - 16) << 7 and (chroma - 128) << 8. The upper half of a product with these has FRACTION_BITS.
_WEIGHTS = np.rint(np.linalg.inv(RGB_TO_YUV[:, :3]) * 2.0 ** (16 + FRACTION_BITS - np.array([7, 8, 8]))).astype(int)


@njit(cache=True, nogil=True)
def to_rgb(y: Pixels, u: Pixels, v: Pixels, width: int, is_halved: bool, left: int, top: int, rgb: Pixels) -> None:
    """`rgb` is (H, 3 W), and shows the planes from `left`, `top`. `width` is theirs, without padding."""
    rows, blended = np.zeros((3, width + LANES), np.int16), np.empty(width + 1, np.int16)
    luma, blue, red = rows[0], rows[1], rows[2]
    line = np.empty(3 * (width + LANES), np.uint8)
    for row in range(top, top + len(rgb)):
        _widen(y[row], width, 16, 7, luma)
        if is_halved:
            _double(u, row, width, blended, blue)
            _double(v, row, width, blended, red)
        else:
            _widen(u[row], width, 128, 8, blue)
            _widen(v[row], width, 128, 8, red)
        out = rgb[row - top]
        for x in range(0, len(out) // 3, LANES):
            _convert_lanes(luma, blue, red, left + x, line, 3 * x)  # type: ignore[call-arg]
        for x in range(len(out)):
            out[x] = line[x]


@njit(inline="always")
def _widen(levels: Pixels, width: int, zero: int, shift: int, wide: Ints) -> None:
    for x in range(width):
        wide[x] = (levels[x] - zero) << shift


@njit(inline="always")
def _double(plane: Pixels, row: int, width: int, blended: Ints, wide: Ints) -> None:
    """Bilinear, with H.264's siting: on even columns, and between rows."""
    near, far = plane[row // 2], plane[min(max(row // 2 + 2 * (row % 2) - 1, 0), len(plane) - 1)]
    columns = (width + 1) // 2
    for x in range(columns):
        blended[x] = (3 * near[x] + far[x] - 4 * 128) << 5
    blended[columns] = blended[columns - 1]
    for x in range(columns):
        wide[2 * x], wide[2 * x + 1] = 2 * blended[x], blended[x] + blended[x + 1]


@intrinsic
def _convert_lanes(_: Any, luma: Any, blue: Any, red: Any, at: Any, rgb: Any, rgb_at: Any) -> Any:
    """LANES pixels, in 16-bit vectors that LLVM fits to the processor. numba's own loop takes twice as long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def vector(bits: int, lanes: int = LANES) -> Any:
            return ir.VectorType(ir.IntType(bits), lanes)

        def each(bits: int, value: int) -> Any:
            return vector(bits)([value] * LANES)

        def pointer(place: int, index: Any, kind: Any) -> Any:
            data = context.make_array(signature.args[place])(context, builder, arguments[place]).data
            return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())

        def shuffled(first: Any, second: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(first, second, vector(32, len(order))(order))

        def channel(weights: list[int]) -> Any:
            total = each(16, 2 ** (FRACTION_BITS - 1) + 1)  # To round, and for what the products lose.
            for values, weight in zip(planes, weights, strict=True):
                product = builder.mul(builder.sext(values, vector(32)), each(32, weight))
                total = builder.add(total, builder.trunc(builder.lshr(product, each(32, 16)), vector(16)))
            level = builder.ashr(total, each(16, FRACTION_BITS))
            for comparison, limit in (("<", each(16, 0)), (">", each(16, 255))):
                level = builder.select(builder.icmp_signed(comparison, level, limit), limit, level)
            return builder.trunc(level, vector(8))

        planes = [builder.load(pointer(place, arguments[3], vector(16)), align=2) for place in range(3)]
        r, g, b = map(channel, _WEIGHTS.tolist())
        both = list(range(2 * LANES))
        in_turn = [plane * LANES + lane for lane in range(LANES) for plane in range(3)]
        pixels = shuffled(shuffled(r, g, both), shuffled(b, b, both), in_turn)
        builder.store(pixels, pointer(4, arguments[5], pixels.type), align=1)

    return types.void(luma, blue, red, at, rgb, rgb_at), generate
