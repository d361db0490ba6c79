"""Black bars above and below a picture, or beside it. A dark background is not one: it has no straight edge."""

import numpy as np

from rushes.media.picture import Picture
from rushes.schemas.arrays import Floats, Pixels

MAX_BAR_LUMA = 24
SAMPLES = 64
MIN_BAR_PX, MAX_BAR_SHARE = 4, 0.4
BLURRED_PX = 2
"""Scaling and coding smear an edge over about this."""
MIN_EDGE_STEP, MIN_EDGE_SHARE = 10, 0.5
MIN_BLACK_LINE_SHARE = 0.9
MIN_BLACK_SHARE = 0.85
"""Subtitles and logos may cover the rest of a bar."""
MAX_UNEVENNESS = 0.02


class BarFinder:
    """Bars are taken from a frame that shows their edge, and kept through dark frames for as long as they are black."""

    def __init__(self) -> None:
        self._size_px = (0, 0)
        self._above_and_below = self._beside = (0, 0)

    def picture_box(self, picture: Picture) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, all even."""
        width, height = picture.width, picture.height
        if (width, height) != self._size_px:
            self._size_px, self._above_and_below, self._beside = (width, height), (0, 0), (0, 0)
        # Each pair is looked for between the other, so a picture with bars all round needs a second look.
        for _ in range(2):
            before = self._beside
            top, bottom = self._above_and_below = _bars(picture.y, self._beside, self._above_and_below)
            left, right = self._beside = _bars(picture.y.T, self._above_and_below, self._beside)
            if self._beside == before:
                break
        return left, top, width - right, height - bottom


def _bars(luma: Pixels, margins: tuple[int, int], known: tuple[int, int]) -> tuple[int, int]:
    """How many of the first and of the last rows are bars, judged between the margins."""
    length = luma.shape[1] - sum(margins)
    if known == (0, 0) and sum(luma.item(1, margins[0] + length * k // 5) > MAX_BAR_LUMA for k in range(1, 5)) > 2:
        return known  # Most frames leave here, having cost four pixels.
    step = max(length // SAMPLES, 1)
    lines = luma[:, margins[0] + step // 2 : margins[0] + length : step]
    ends = (lines, lines[::-1])
    if known != (0, 0) and not all(
        _is_black(end[: depth - BLURRED_PX]) for end, depth in zip(ends, known, strict=True)
    ):
        known = (0, 0)
    if not any(_black_shares(end[depth + BLURRED_PX]) > MIN_EDGE_SHARE for end, depth in zip(ends, known, strict=True)):
        return known  # The picture reaches the bars that are known.
    limit = int(len(lines) * MAX_BAR_SHARE)
    depths = [int(np.argmin(np.append(_black_shares(end[:limit]) >= MIN_BLACK_LINE_SHARE, False))) for end in ends]
    found = [depth for end, depth in zip(ends, depths, strict=True) if depth < limit and _has_edge(end, depth)]
    slack = MAX_UNEVENNESS * len(lines) + BLURRED_PX
    # A picture sits in the middle, so one clear edge places the other, however dark the picture is there.
    for depth in sorted(found):
        surely_bar = max(depth - int(slack) - BLURRED_PX, depth // 2)
        if depth > max(known) + BLURRED_PX and all(_is_black(end[:surely_bar]) for end in ends):
            first, last = (own if abs(own - depth) <= slack else depth for own in depths)
            if min(first, last) >= MIN_BAR_PX:
                return _clear_of_blur(ends[0], first), _clear_of_blur(ends[1], last)
    return known


def _black_shares(lines: Pixels) -> Floats:
    return np.asarray((lines <= MAX_BAR_LUMA).sum(axis=-1) / lines.shape[-1])


def _is_black(bar: Pixels) -> bool:
    return bool(np.count_nonzero(bar <= MAX_BAR_LUMA) >= MIN_BLACK_SHARE * bar.size)


def _has_edge(lines: Pixels, depth: int) -> bool:
    if depth < MIN_BAR_PX:
        return False
    steps = lines[depth + 1].astype(np.int16) - lines[depth - BLURRED_PX]
    return bool(np.mean(steps >= MIN_EDGE_STEP) >= MIN_EDGE_SHARE)


def _clear_of_blur(lines: Pixels, depth: int) -> int:
    """Even, and past a first line that is partly bar."""
    first, further = (lines[line].mean() - 16 for line in (depth, depth + BLURRED_PX))
    depth += bool(first < 0.8 * further)
    return depth + depth % 2
