"""Decoding the pictures in a glTF file."""

import hashlib
import io
import warnings
from collections import deque
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image

from rushes.rendering.assets.faults import AssetError, require_at_most
from rushes.schemas.arrays import Floats, Pixels

MAX_SIDE_PX = 8192
KEPT_SIDE_PX = 2048
LINEAR_FROM_SRGB: Floats = np.where(
    (_levels := np.arange(256) / 255) <= 0.04045, _levels / 12.92, ((_levels + 0.055) / 1.055) ** 2.4
)

# The files of a kit share an atlas, which is decoded and held once.
_in_use: WeakValueDictionary[bytes, Pixels] = WeakValueDictionary()
_recent: deque[Pixels] = deque(maxlen=3)


def decode_texture(data: bytes, index: int) -> Pixels:
    """(H, W, 4). Equal bytes give the same array, so it is read-only."""
    key = hashlib.sha256(data).digest()
    if (pixels := _in_use.get(key)) is None:
        pixels = _in_use[key] = _decode(data, index)
        _recent.append(pixels)
    return pixels


def _decode(data: bytes, index: int) -> Pixels:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture: Image.Image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP"])
        require_at_most(max(picture.size), MAX_SIDE_PX, f"pixels along a side of image {index}")
        if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip.
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
        factor = -(-max(picture.size) // KEPT_SIDE_PX)
        # Band by band, or colour would be lost where alpha is zero, and an opaque material shows it there.
        return np.asarray(Image.merge("RGBA", [band.reduce(factor) for band in picture.split()]))
    except Image.DecompressionBombError:
        raise AssetError(f"too large: image {index} has over {MAX_SIDE_PX:,} pixels along a side") from None
    except (OSError, SyntaxError, ValueError):
        raise AssetError(f"image {index} is damaged, or is not PNG, JPEG or WebP") from None
