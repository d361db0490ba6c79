"""A batch that several threads fill in place, so that no picture is copied after it is made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray

from rushes.trainers.loader.buffers import Buffers
from rushes.trainers.loader.ranges import OpenRequest, Request

Batch = dict[str, Any]
BFLOAT16_BITS = np.int16
"""numpy has no bfloat16, so this stands for it."""


class PartialBatch:
    def __init__(self, size: int, buffers: Buffers) -> None:
        self.size, self.buffers = size, buffers
        self.arrays: dict[str, NDArray[Any]] = {}
        self.lists: dict[str, list[Any]] = {}


class Slot(NamedTuple):
    """One item's part of a batch."""

    batch: PartialBatch
    place: int

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        batch = self.batch
        if name not in batch.arrays:  # Another thread may get there first; setdefault is atomic.
            batch.arrays.setdefault(name, batch.buffers.empty((batch.size, *shape), dtype))
        elif batch.size == 1:  # Left by a damaged item, whose stand-in may have another shape.
            batch.arrays[name] = batch.buffers.empty((1, *shape), dtype)
        return batch.arrays[name][self.place, ...]

    def put(self, name: str, values: NDArray[Any]) -> None:
        self.array(name, values.shape, values.dtype)[...] = values

    def note(self, name: str, value: object) -> None:
        self.batch.lists.setdefault(name, [None] * self.batch.size)[self.place] = value


class Reading(NamedTuple):
    """One item, with its window and augmentation chosen."""

    key: str
    request: Request
    fill: Callable[[OpenRequest, Slot], None]


def describe(slot: Slot, key: str, sample_key: str, caption: str, camera: int, start: int) -> None:
    slot.note("key", key)
    slot.note("caption", caption)
    slot.put("start", np.array(start, np.int64))
    if camera:
        slot.note("scene", sample_key)
        slot.put("camera", np.array(camera, np.int64))


def finished(batch: PartialBatch) -> Batch:
    lists, arrays = dict(batch.lists), dict(batch.arrays)
    if texts := lists.pop("text", None):
        arrays["text_length"] = np.array([len(text) for text in texts], np.int64)
        arrays["text"] = _padded(texts, batch.buffers)
    return lists | {name: tensor_of(array) for name, array in arrays.items()}


def tensor_of(array: NDArray[Any]) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if tensor.dtype == torch.int16 else tensor


def _padded(texts: list[NDArray[Any]], buffers: Buffers) -> NDArray[Any]:
    if len(texts) == 1:
        return texts[0][None]
    padded = buffers.empty((len(texts), *max(text.shape for text in texts)), texts[0].dtype)
    for row, text in zip(padded, texts, strict=True):
        row[: len(text)], row[len(text) :] = text, 0
    return padded
