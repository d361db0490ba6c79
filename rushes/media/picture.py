"""Pictures as YUV planes, which is how they come from a decoder and go to an encoder."""

from dataclasses import dataclass
from typing import Any, Self, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray

from rushes.schemas.arrays import Pixels

LUMA_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])
_BLUE_DIFFERENCE, _RED_DIFFERENCE = ((np.eye(3)[i] - LUMA_WEIGHTS) / (1 - LUMA_WEIGHTS[i]) for i in (2, 0))
RGB_TO_YUV = np.column_stack(
    [np.stack([219 * LUMA_WEIGHTS, 112 * _BLUE_DIFFERENCE, 112 * _RED_DIFFERENCE]) / 255, [16, 128, 128]]
)
"""(3, 4), affine: from 8-bit RGB to limited-range BT.709."""


def planes_of(frame: av.VideoFrame, dtype: type[np.unsignedinteger[Any]]) -> list[NDArray[Any]]:
    """Views, with each row's padding. A flipped frame is the same memory, with rows that run backward."""
    return [
        np.asarray(plane, np.uint8).view(dtype).reshape(plane.height, -1)[:: 1 if plane.line_size > 0 else -1]
        for plane in frame.planes
    ]


@dataclass(frozen=True, slots=True)
class Picture:
    """8-bit 4:2:0, BT.709, limited range, with even sides."""

    y: Pixels
    u: Pixels
    v: Pixels

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])

    @classmethod
    def from_frame(cls, frame: av.VideoFrame) -> Self:
        """A view of a yuv420p frame, less an odd last row or column."""
        return cls(*planes_of(frame, np.uint8)).cropped(0, 0, frame.width & ~1, frame.height & ~1)

    @classmethod
    def from_rgb(cls, rgb: Pixels) -> Self:
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), format="rgb24")
        return cls.from_frame(
            frame.reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
        )

    def to_frame(self) -> av.VideoFrame:
        """A frame that shares this picture's memory."""
        frame = av.VideoFrame.from_dlpack((self.y, self.u, self.v), format="yuv420p")
        frame.colorspace, frame.color_range = Colorspace.ITU709, ColorRange.MPEG
        return frame

    def cropped(self, x: int, y: int, width: int, height: int) -> Self:
        """A view. All four numbers must be even."""
        chroma = np.s_[y // 2 : (y + height) // 2, x // 2 : (x + width) // 2]
        return type(self)(self.y[y : y + height, x : x + width], self.u[chroma], self.v[chroma])

    def copy(self) -> Self:
        return type(self)(self.y.copy(), self.u.copy(), self.v.copy())


class Resizer:
    """Anti-aliased bicubic scaling. Keeps its filter tables from one picture to the next."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, picture: Picture, width: int, height: int) -> Picture:
        """The result never shares memory with the input, so it does not keep a large frame alive."""
        if (picture.width, picture.height) == (width, height):
            return picture.copy()
        resized = self._reformatter.reformat(
            picture.to_frame(), width, height, interpolation=Interpolation.BICUBLIN, threads=1
        )
        return Picture.from_frame(resized)


class RgbConverter:
    """Decoded frames to RGB. Unlike swscale's default path, this one interpolates chroma and rounds exactly."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
        rgb = self._reformatter.reformat(frame, format="rgb24", interpolation=exact, threads=1)
        return cast(Pixels, rgb.to_ndarray())
