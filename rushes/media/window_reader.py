"""Decoding part of a clip straight into a batch. OpenCV converts colour 5 to 10 times as fast as exact swscale."""

from collections.abc import Sequence

import av
import cv2
import numpy as np

from rushes.media.clip_reader import decoded_frames, open_clip_stream
from rushes.media.container import BadVideoError
from rushes.media.picture import RGB_TO_YUV
from rushes.schemas.arrays import Pixels
from rushes.schemas.records import Crop

YUV_TO_RGB = np.linalg.inv(np.vstack([RGB_TO_YUV, [0, 0, 0, 1]]))[:3]


def read_window(mp4: bytes, indices: Sequence[int], size_px: tuple[int, int], crop: Crop, out: Pixels) -> None:
    """Fill `out`, a contiguous (N, crop.height, crop.width, 3), with RGB from a clip that must be of `size_px`."""
    inside = np.s_[crop.y : crop.y + crop.height, crop.x : crop.x + crop.width]
    doublers = _ChromaDoubler(size_px), _ChromaDoubler(size_px)
    yuv = np.empty(out.shape[1:], np.uint8)
    with open_clip_stream(mp4) as stream:
        if stream.frames <= max(indices):
            raise BadVideoError("damaged", f"has only {stream.frames} frames")
        for frame, rgb in zip(decoded_frames(stream, indices), out, strict=True):
            if (frame.width, frame.height) != size_px or frame.format.name not in ("yuv420p", "yuv444p"):
                raise BadVideoError("damaged", f"holds {frame.format.name} of {frame.width}x{frame.height}")
            luma, *chroma = _planes(frame)
            if frame.format.name == "yuv420p":
                chroma = [double(plane) for double, plane in zip(doublers, chroma, strict=True)]
            cv2.merge([plane[inside] for plane in (luma, *chroma)], yuv)
            cv2.transform(yuv, YUV_TO_RGB, rgb)


def _planes(frame: av.VideoFrame) -> list[Pixels]:
    return [np.asarray(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


class _ChromaDoubler:
    """Bilinear, with H.264's siting: on even columns, and between rows. cv2.resize would shift it half a pixel."""

    def __init__(self, size_px: tuple[int, int]) -> None:
        width, height = ((side + 1) // 2 for side in size_px)
        self._padded = np.empty((height + 2, width + 1), np.uint8)
        self._tall = np.empty((2 * height, width + 1), np.uint8)
        self._odd_columns = np.empty((2 * height, width), np.uint8)
        self._pairs = np.empty((2 * height, width, 2), np.uint8)

    def __call__(self, plane: Pixels) -> Pixels:
        padded, tall = self._padded, self._tall
        cv2.copyMakeBorder(plane, 1, 1, 0, 1, cv2.BORDER_REPLICATE, padded)
        cv2.addWeighted(padded[1:-1], 0.75, padded[:-2], 0.25, 0, tall[0::2])
        cv2.addWeighted(padded[1:-1], 0.75, padded[2:], 0.25, 0, tall[1::2])
        cv2.addWeighted(tall[:, :-1], 0.5, tall[:, 1:], 0.5, 0, self._odd_columns)
        cv2.merge([tall[:, :-1], self._odd_columns], self._pairs)
        return self._pairs.reshape(len(tall), -1)
