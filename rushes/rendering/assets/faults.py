"""What is wrong with one asset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from rushes.schemas.errors import RushesError

Item = TypeVar("Item")


class AssetError(RushesError):
    """A file cannot be used. It costs no other file."""


def item_at(items: Sequence[Item], index: int, kind: str) -> Item:
    if index >= len(items):
        raise AssetError(f"refers to {kind} {index}, but has only {len(items)}")
    return items[index]


def require_at_most(count: float, limit: int, things: str) -> None:
    if count > limit:
        raise AssetError(f"too large: {count:,.0f} {things}, and the limit is {limit:,}")


@contextmanager
def reading_asset() -> Iterator[None]:
    """Turn what a file's absence or its wild numbers raise into an AssetError."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            yield
    except OSError as error:
        raise AssetError(f"cannot be read ({error.strerror})") from None
    except (FloatingPointError, np.linalg.LinAlgError) as error:
        raise AssetError(f"has coordinates or transforms that cannot be computed with ({error})") from None
