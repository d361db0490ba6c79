"""The pictures of a frame folder, in the order in which they are shown."""

import re

from rushes.schemas.location import Location


def frame_files(folder: Location, pattern: str) -> list[Location]:
    """Numbers in names count by value, so that 10.png follows 9.png. Hidden files are left out."""
    return sorted((file for file in folder.glob(pattern) if not file.name.startswith(".")), key=_numeric_order)


def _numeric_order(file: Location) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(file)
