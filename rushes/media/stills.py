"""A picture file as a viewer shows it: upright, opaque, 8-bit sRGB."""

import warnings
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from rushes.media.container import MIN_SIDE_PX
from rushes.media.picture import Picture
from rushes.schemas.errors import RushesError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
"""Not all that Pillow knows: for some it runs other programs."""
KEPT_SIDE_PX = 4096
BACKDROP = (255, 255, 255, 255)


def read_still(path: Path) -> Picture | None:
    """None if the file is of no picture format. A very large picture is reduced."""
    Image.init()
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(file, formats=[name for name in FORMATS if name in Image.OPEN]) as opened:
                opened.draft(None, (KEPT_SIDE_PX // 2, KEPT_SIDE_PX // 2))
                image = _in_srgb(ImageOps.exif_transpose(opened))
        except UnidentifiedImageError:
            return None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise RushesError(f"{path} cannot be read as a picture: {error}") from None
    image.thumbnail((KEPT_SIDE_PX, KEPT_SIDE_PX))
    if min(image.size) < MIN_SIDE_PX:
        raise RushesError(f"{path} is under {MIN_SIDE_PX} pixels a side.")
    return Picture.from_rgb(np.array(image)[: image.height & ~1, : image.width & ~1])


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKDROP), image.convert("RGBA"))
    image = image if image.mode == "CMYK" else image.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # Viewers too ignore a profile that does not fit.
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
