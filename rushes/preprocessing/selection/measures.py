"""What is measured on a clip's pictures while the one decode still holds them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from rushes.media.picture import Picture
from rushes.preprocessing.selection.timing import THUMB_PX, timing_of
from rushes.schemas.arrays import Pixels

FRAMES_BETWEEN_LOOKS, MAX_LOOKS = 12, 7
BLACK_LUMA, WHITE_LUMA = 16, 235
CLIPPED_LEVELS = 4
MIN_CONTRAST_LEVELS = 4
NOISE_SIGMA_PX, STEEPEST_SHARE = 1, 0.01


@dataclass(frozen=True)
class Measures:
    scores: dict[str, float]
    timing: str


def measure_clip(pictures: Iterable[Picture]) -> Measures:
    thumbs, lumas = [], []
    for index, picture in enumerate(pictures):
        thumbs.append(_thumb(picture.y))
        if index % FRAMES_BETWEEN_LOOKS == 0:
            lumas.append(picture.y)
    looks = list(map(_look, lumas[:: math.ceil(len(lumas) / MAX_LOOKS)]))
    medians = np.round(np.median(looks, axis=0), 3).tolist()
    scores = dict(zip(("sharpness", "exposure", "clipped_share"), medians, strict=True))
    return Measures(scores, timing_of(np.stack(thumbs)))


def _thumb(luma: Pixels) -> Pixels:
    # Whole-number ratios are several times as fast to average.
    sampled = cv2.resize(luma, (4 * THUMB_PX, 4 * THUMB_PX), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(sampled, (THUMB_PX, THUMB_PX), interpolation=cv2.INTER_AREA), np.uint8)


def _look(luma: Pixels) -> tuple[float, float, float]:
    height, width = luma.shape
    # In a portrait, the middle is the face. Dividing by its contrast keeps dark faces from scoring as blurred ones.
    middle = luma[height // 4 : -height // 4, width // 4 : -width // 4]
    contrast = cv2.meanStdDev(middle)[1].item()
    # Only the steepest edges count, and only after a slight blur, or noise and a codec's blocks would pass for detail.
    edges = cv2.Laplacian(cv2.GaussianBlur(middle.astype(np.float32), (0, 0), NOISE_SIGMA_PX), cv2.CV_32F)
    steepness = np.abs(edges[::2, ::2]).ravel()
    place = round((1 - STEEPEST_SHARE) * (len(steepness) - 1))
    detail = float(np.partition(steepness, place)[place])  # Seven times as fast as `np.percentile`.
    sparse = luma[::4, ::4]
    is_clipped = (sparse <= BLACK_LUMA + CLIPPED_LEVELS) | (sparse >= WHITE_LUMA - CLIPPED_LEVELS)
    exposure = np.clip((sparse.mean() - BLACK_LUMA) / (WHITE_LUMA - BLACK_LUMA), 0, 1)
    return detail / max(contrast, MIN_CONTRAST_LEVELS), float(exposure), float(is_clipped.mean())
