"""The pixels kept around a face until its clip's crop is known. Ten seconds of whole 4K frames would be 3 GB."""

import math
from dataclasses import dataclass

from rushes.media.picture import Picture, Resizer
from rushes.preprocessing.segmenting.head_crops import HeadExtent
from rushes.schemas.records import Crop

REGION_SIDE_IN_CLIPS = 2.5
SCALE_STEPS = 8
UNREDUCED_SIDE_IN_CLIPS = 2.125
"""Pictures whose short side is at most this, 1088 pixels by default, are scaled only once."""
LARGE_PICTURE_HEIGHT_SHARE = 0.8
"""Their decoder needs the memory, and heads move less up and down than sideways."""


@dataclass(frozen=True, slots=True)
class FaceRegion:
    picture: Picture
    box: tuple[int, int, int, int]
    """Left, top, right and bottom in the source."""
    eighths: int
    """The scale of `picture`."""

    def cropped(self, crop: Crop) -> Picture:
        numbers = (crop.x - self.box[0], crop.y - self.box[1], crop.width, crop.height)
        return self.picture.cropped(*(number * self.eighths // SCALE_STEPS for number in numbers))


class RegionKeeper:
    def __init__(self, clip_side_px: int) -> None:
        self._clip_side_px = clip_side_px
        self._side_px = max(REGION_SIDE_IN_CLIPS * clip_side_px, 1280)
        self._resize = Resizer()
        self._eighths = SCALE_STEPS

    def grid_px(self, size_px: tuple[int, int]) -> int:
        """Crops on this grid fall on whole chroma pixels at every scale, so frames cannot shift against each other."""
        return 2 if min(size_px) * REGION_SIDE_IN_CLIPS <= self._side_px * UNREDUCED_SIDE_IN_CLIPS else 2 * SCALE_STEPS

    def keep(self, picture: Picture, head: HeadExtent) -> FaceRegion:
        grid_px = self.grid_px((picture.width, picture.height))
        sharp_eighths = math.ceil(SCALE_STEPS * self._side_px / REGION_SIDE_IN_CLIPS / head.wanted_side_px)
        if grid_px == 2:
            self._eighths = SCALE_STEPS
        elif not sharp_eighths <= self._eighths <= sharp_eighths + (sharp_eighths > 3):  # Rather not flicker.
            self._eighths = min(sharp_eighths, SCALE_STEPS)

        side_px = self._side_px * SCALE_STEPS / self._eighths
        full_width, full_height = (extent // grid_px * grid_px for extent in (picture.width, picture.height))
        width = min(full_width, int(side_px**2 / min(full_height, side_px)) // grid_px * grid_px)
        height_px = side_px**2 / min(full_width, side_px) * (1 if grid_px == 2 else LARGE_PICTURE_HEIGHT_SHARE)
        height = min(full_height, int(height_px) // grid_px * grid_px)
        x = min(max(round((head.centre[0] - width / 2) / grid_px) * grid_px, 0), full_width - width)
        y = min(max(round((head.centre[1] - height / 2) / grid_px) * grid_px, 0), full_height - height)
        if (width, height, self._eighths) != (picture.width, picture.height, SCALE_STEPS):
            reduced_px = (extent * self._eighths // SCALE_STEPS for extent in (width, height))
            picture = self._resize(picture.cropped(x, y, width, height), *reduced_px)
        return FaceRegion(picture, (x, y, x + width, y + height), self._eighths)
