"""A frame as a model is shown it."""

from PIL import Image

from rushes.preprocessing.captions.captioner import Frames

LONGEST_SIDE_PX = 512


def shown_picture(frame: Frames) -> Image.Image:
    picture = Image.fromarray(frame)
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    return picture
