"""A thumbnail of each frame, and how it differs from the last. Shots are judged from these alone."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from rushes.media.ticks import Tick
from rushes.schemas.arrays import Floats, Pixels

THUMB_SIZE_PX = (64, 48)
# A subtitle or logo that pops up covers less of the picture than this; a new shot changes more.
CHANGED_SHARE = 0.12
MIN_MOVING_CHANGE = 4
MIN_SHIFT_RESPONSE = 0.3
MIN_SHIFT_PX = 0.15
BAR_LUMA = 18
MIN_PICTURE_PX = 16
_SUM_OF_CHANNELS = np.ones((1, 3), np.float32)


@dataclass(frozen=True, slots=True)
class Glance:
    thumb: Pixels
    """(48, 64, 3) YUV."""
    detail: Floats
    """The thumbnail's luma without its broad shading."""
    source_size_px: tuple[int, int]
    is_damaged: bool
    corner_px: tuple[int, int] = (0, 0)
    is_repeat: bool = False
    change: float = 0.0
    """The YUV difference from the last picture that `CHANGED_SHARE` of the thumbnail exceeds."""
    shift: tuple[float, float] = (0.0, 0.0)
    """Of the whole picture since the last one, in picture heights."""


def glance_at(tick: Tick, previous: Glance | None) -> Glance:
    if previous and tick.is_repeat:
        return replace(previous, is_repeat=True, is_damaged=tick.is_damaged, change=0.0, shift=(0.0, 0.0))
    picture = tick.picture
    # Sixteen samples a cell are enough, and leave most of a large frame unread.
    luma = cv2.resize(picture.y, (2 * THUMB_SIZE_PX[0], 2 * THUMB_SIZE_PX[1]), interpolation=cv2.INTER_LINEAR)
    luma = cv2.resize(luma, THUMB_SIZE_PX, interpolation=cv2.INTER_AREA)
    chroma = [cv2.resize(plane, THUMB_SIZE_PX, interpolation=cv2.INTER_LINEAR) for plane in (picture.u, picture.v)]
    thumb = np.asarray(cv2.merge([luma, *chroma]), np.uint8)
    detail = _detail(thumb[..., 0])
    size_px = (picture.width, picture.height)
    if previous is None:
        return Glance(thumb, detail, size_px, tick.is_damaged, tick.corner_px)

    differences = colour_differences(thumb, previous.thumb).ravel()
    change = float(np.bincount(differences).cumsum().searchsorted(len(differences) * (1 - CHANGED_SHARE)))
    is_moving = change >= MIN_MOVING_CHANGE
    across, down = _camera_shift_px(previous.thumb[..., 0], thumb[..., 0]) if is_moving else (0.0, 0.0)
    shift = (across / THUMB_SIZE_PX[0] * picture.width / picture.height, down / THUMB_SIZE_PX[1])
    return Glance(thumb, detail, size_px, tick.is_damaged, tick.corner_px, change=change, shift=shift)


def colour_differences(first: Pixels, second: Pixels) -> Pixels:
    """(H, W, 3) twice to (H, W), summed over the channels and capped at 255."""
    return np.asarray(cv2.transform(cv2.absdiff(first, second), _SUM_OF_CHANNELS), np.uint8)


def _detail(luma: Pixels) -> Floats:
    detail = luma.astype(np.float32)
    return np.asarray(detail - cv2.blur(detail, (15, 15)), np.float32)


def _camera_shift_px(first: Pixels, second: Pixels) -> tuple[float, float]:
    """The dominant motion, unless the sides of the picture stay behind: then it was the subject that moved."""
    # Black bars never move, so they are left out, with the cells that they partly cover.
    x, y, width, height = cv2.boundingRect((np.maximum(first, second) > BAR_LUMA).view(np.uint8))
    if min(width, height) < MIN_PICTURE_PX:
        return 0.0, 0.0
    inside = np.s_[y + (y > 0) : y + height - (y > 0), x + (x > 0) : x + width - (x > 0)]
    before, after = _detail(first[inside]), _detail(second[inside])
    size_px = before.shape[::-1]
    window = cv2.createHanningWindow(size_px, cv2.CV_32F)
    (across, down), response = cv2.phaseCorrelate(before * window, after * window)
    if response > MIN_SHIFT_RESPONSE and math.hypot(across, down) > MIN_SHIFT_PX:
        shifted = cv2.warpAffine(before, np.array([[1, 0, across], [0, 1, down]]), size_px)
        strip = np.arange(3, 3 + size_px[0] // 5)
        sides = np.s_[3:-3, np.r_[strip, -1 - strip]]
        if np.abs((shifted - after)[sides]).sum() <= np.abs((before - after)[sides]).sum():
            return across, down
    return 0.0, 0.0
