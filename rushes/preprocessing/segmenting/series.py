"""Tools for numbers that have one value a frame."""

from collections.abc import Iterator
from itertools import groupby
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rushes.schemas.arrays import Bools, Floats

T = TypeVar("T")
NEIGHBOURS = 5


def around(values: Floats, radius: int) -> Floats:
    """(T, ..., 2 * radius + 1): each frame's neighbourhood, mirrored at the ends."""
    padding = [(radius, radius)] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, mode="reflect"), 2 * radius + 1, axis=0)


def spikes(values: Floats, is_new: Bools, floor: float, ratio: float, ignored_neighbours: int = 1) -> Bools:
    """Values above `floor` and `ratio` times those nearby, among the frames that show a new picture.

    The largest neighbours are ignored, so that the two cuts around a very short shot do not hide each other.
    """
    new = values[is_new]
    found = np.zeros(len(values), bool)
    if len(new):
        windows = sliding_window_view(np.pad(new, NEIGHBOURS), 2 * NEIGHBOURS + 1)
        level = np.sort(np.delete(windows, NEIGHBOURS, axis=1), axis=1)[:, -1 - ignored_neighbours]
        found[is_new] = (new > floor) & (new > ratio * level)
    return found


def runs(values: list[T]) -> Iterator[tuple[T, int, int]]:
    """Each stretch of equal values: the value, its start and its end."""
    start = 0
    for value, group in groupby(values):
        end = start + len(list(group))
        yield value, start, end
        start = end
