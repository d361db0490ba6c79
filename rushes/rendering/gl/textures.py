"""Materials' textures, with mipmaps in which cut-outs keep their area and their colour."""

from collections.abc import Iterator

import cv2
import moderngl
import numpy as np

from rushes.rendering.gl.resources import Resources
from rushes.schemas.arrays import Pixels

LARGEST_SIDE_PX = 2048
OPAQUE_FROM = 128


def has_cut_outs(image: Pixels | None) -> bool:
    return image is not None and image.shape[2] == 4 and bool(image[..., 3].min() < OPAQUE_FROM)


def upload_texture(resources: Resources, image: Pixels, anisotropy: float) -> moderngl.Texture:
    levels = list(mipmaps(image))
    height, width = levels[0].shape[:2]
    texture = resources.texture((width, height), 4, "f1", levels[0])
    texture.build_mipmaps()  # Allocates the levels, and turns on trilinear filtering.
    for level, pixels in enumerate(levels[1:], 1):
        texture.write(pixels, level=level)
    texture.repeat_x = texture.repeat_y = True
    texture.anisotropy = anisotropy
    return texture


def mipmaps(image: Pixels) -> Iterator[Pixels]:
    """RGBA levels down to one pixel. Sides become powers of two, which llvmpipe wraps faster."""
    height, width = (min(1 << (side - 1).bit_length(), LARGEST_SIDE_PX) for side in image.shape[:2])
    is_cut = has_cut_outs(image)
    level = np.ascontiguousarray(image)
    if is_cut:
        solid = image[..., 3] >= OPAQUE_FROM
        coverage = float(solid.mean())
        # Filtering mixes hidden texels into the rim, where they would show as a dark or bright fringe.
        level = level.copy()
        level[~solid, :3] = image[solid, :3].mean(axis=0) if coverage else 0
    elif image.shape[2] == 3:
        level = np.asarray(cv2.cvtColor(level, cv2.COLOR_RGB2RGBA))
    while True:
        method = cv2.INTER_AREA if width * height < level.shape[0] * level.shape[1] else cv2.INTER_LINEAR
        level = np.asarray(cv2.resize(level, (width, height), interpolation=method))
        yield _with_coverage(level, coverage) if is_cut and level.size < image.size else level
        if width == height == 1:
            return
        width, height = max(width // 2, 1), max(height // 2, 1)


def _with_coverage(level: Pixels, coverage: float) -> Pixels:
    """Averaged alpha sinks under the threshold, and distant leaves would vanish."""
    alpha = level[..., 3].astype(np.float32)
    alpha = 0.9 * alpha + 0.1 * cv2.GaussianBlur(alpha, (3, 3), 0)  # Neighbours break ties.
    threshold = float(np.quantile(alpha, 1 - coverage))
    scaled = level.copy()
    scaled[..., 3] = np.minimum(alpha * np.clip(OPAQUE_FROM / max(threshold, 1), 0.5, 4), 255)
    return scaled
