"""A video's frames on disk, so that memory does not grow with its length."""

import tempfile
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Spool:
    """Equal arrays in a nameless file, which is gone however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0
        self._like: NDArray[Any] = np.empty(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._count

    def append(self, values: NDArray[Any]) -> None:
        if not self._count:
            self._like = np.empty_like(values)
        if (values.shape, values.dtype) != (self._like.shape, self._like.dtype):
            raise ValueError(f"{values.dtype} {values.shape} follows {self._like.dtype} {self._like.shape}")
        self._file.seek(self._count * values.nbytes)
        self._file.write(values.tobytes())
        self._count += 1

    def __getitem__(self, frames: slice, /) -> NDArray[Any]:
        rows = range(self._count)[frames]
        values = np.empty((len(rows), *self._like.shape), self._like.dtype)
        for slot, row in enumerate(rows):
            self._file.seek(row * self._like.nbytes)
            self._file.readinto(values[slot].data)
        return values

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[row : row + 1][0] for row in range(self._count))
