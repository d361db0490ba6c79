"""A piece of footage to cut: where it lies, how it is read, and what its corpus says of it."""

from typing import Any, Literal

from rushes.schemas.location import LocationField
from rushes.schemas.records import Record
from rushes.schemas.section import Section


class Window(Section):
    """A rectangle of the upright, square-pixel picture. What lies outside the picture is left off."""

    left: float
    top: float
    right: float
    bottom: float
    unit: Literal["pixels", "picture"]
    """Pixels, or shares of the picture's width and height."""
    picture_height_px: int | None = None
    """The height for which pixels were given, so that they scale to another. None takes them as they are."""
    margin: float = 0
    """Added on each side, as a share of the picture's width and height."""
    is_squared: bool = False
    """Take only the centred square of the shorter side."""

    def edges_px(self, width: float, height: float) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in a picture of this size. They enclose nothing if the window misses it."""
        scale = height / self.picture_height_px if self.picture_height_px else 1
        x_scale, y_scale = (width, height) if self.unit == "picture" else (scale, scale)
        left, right = (
            min(max(x * x_scale + side * self.margin * width, 0), width)
            for x, side in ((self.left, -1), (self.right, 1))
        )
        top, bottom = (
            min(max(y * y_scale + side * self.margin * height, 0), height)
            for y, side in ((self.top, -1), (self.bottom, 1))
        )
        if not self.is_squared:
            return left, top, right, bottom
        x, y, half = (left + right) / 2, (top + bottom) / 2, min(right - left, bottom - top) / 2
        return x - half, y - half, x + half, y + half


class ColourCorrection(Section):
    kind: Literal["affine", "cheung"]
    """`affine`: 3x4, times (r, g, b, 1) in sRGB from 0 to 1. `cheung`: 3xk, on k Cheung-2004 terms of linear RGB."""
    matrix: tuple[tuple[float, ...], ...]


class Reading(Section):
    """All that changes the pictures, apart from the file."""

    start_s: float | None = None
    end_s: float | None = None
    """Both from the first frame shown."""
    window: Window | None = None
    frame_rate: float | None = None
    """The true rate: needed for a frame folder, and in place of a video's own timestamps."""
    true_duration_s: float | None = None
    """A video keeps its timestamps if they come closer to this than its frames do at `frame_rate`: it was resampled."""
    frame_pattern: str | None = None
    """The path is a folder, and the pictures that match this glob are its frames, in numeric order."""
    colour: ColourCorrection | None = None


class Labels(Section):
    """What is known of the footage. A change to it decodes nothing."""

    corpus: str = ""
    name: str = ""
    """The corpus's own name for it."""
    person: str = ""
    """The same wherever that person is named, such as `hdtf/JimMcGovern`."""
    recording: str = ""
    """The video that it was cut from, such as `youtube/1qf8dZpLED0`. Else the file's fingerprint."""
    caption: str = ""
    split: str | None = None
    """The split that the corpus puts it in."""
    is_benchmark: bool = False
    """Kept whole and unfiltered."""
    calibration: dict[str, Any] | None = None


class Source(Record):
    key: str
    """A fingerprint of the content and the reading, so that moving a file does not redo it."""
    path: LocationField
    size_bytes: int
    file_key: str = ""
    """A fingerprint of the content alone."""
    reading: Reading = Reading()
    labels: Labels = Labels()

    def identity(self) -> str:
        return self.key + ("-whole" if self.labels.is_benchmark else "")

    def cost(self) -> float:
        return max(self.size_bytes, 1)
