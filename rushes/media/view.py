"""The part of each picture that may go into a clip: a corpus's window, less black bars."""

from rushes.media.bars import BarFinder
from rushes.media.container import MIN_SIDE_PX, BadVideoError
from rushes.media.picture import Picture
from rushes.schemas.sources import Window


class View:
    def __init__(self, window: Window | None = None, removes_bars: bool = False) -> None:
        self._window = window
        self._bars = BarFinder() if removes_bars else None

    def __call__(self, picture: Picture) -> tuple[Picture, tuple[int, int]]:
        """The part, and its top left corner."""
        whole = (0, 0, picture.width, picture.height)
        box = self._window_in(picture, self._window) if self._window else whole
        if self._bars:
            left, top, right, bottom = self._bars.picture_box(picture)
            inside = (max(box[0], left), max(box[1], top), min(box[2], right), min(box[3], bottom))
            box = inside if min(inside[2] - inside[0], inside[3] - inside[1]) >= MIN_SIDE_PX else box
        left, top, right, bottom = box
        return picture if box == whole else picture.cropped(left, top, right - left, bottom - top), (left, top)

    @staticmethod
    def _window_in(picture: Picture, window: Window) -> tuple[int, int, int, int]:
        """On even pixels. Sides are rounded apart from corners, so that a square stays square."""
        left, top, right, bottom = window.edges_px(picture.width, picture.height)
        width, height = (int(side + 0.5 + 1e-6) // 2 * 2 for side in (right - left, bottom - top))
        if min(width, height) < MIN_SIDE_PX:
            detail = f"under {MIN_SIDE_PX} pixels of its window lie inside the {picture.width}x{picture.height} picture"
            raise BadVideoError("bad_window", detail)
        x, y = min(2 * round(left / 2), picture.width - width), min(2 * round(top / 2), picture.height - height)
        return x, y, x + width, y + height
