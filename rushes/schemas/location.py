"""A place on a file system or in an object store, used through pathlib's methods."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from pydantic import PlainSerializer, PlainValidator

if TYPE_CHECKING:
    from upath import UPath

Location: TypeAlias = "Path | UPath"
LocationLike: TypeAlias = "str | os.PathLike[str] | UPath"


def location_of(place: LocationLike) -> Location:
    if isinstance(place, str) and re.match(r"[a-z][a-z0-9+]+://", place):
        from upath import UPath

        return UPath(place)
    return Path(place) if isinstance(place, str | os.PathLike) else place


if TYPE_CHECKING:
    LocationField: TypeAlias = Location
else:
    LocationField = Annotated[Any, PlainValidator(location_of), PlainSerializer(str, when_used="json")]
