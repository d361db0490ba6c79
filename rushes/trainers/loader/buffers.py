"""Memory that returns when its batch is dropped. The system takes longer to hand out new pages than to fill them."""

import math
import weakref
from collections import defaultdict, deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

MIN_REUSED_BYTES = 2**18
MAX_IDLE = 16
"""Of one size."""


class Buffers:
    def __init__(self) -> None:
        self._idle: dict[int, deque[memoryview]] = defaultdict(lambda: deque(maxlen=MAX_IDLE))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        count = math.prod(shape)
        if (size_bytes := count * np.dtype(dtype).itemsize) < MIN_REUSED_BYTES:
            return np.empty(shape, dtype)
        # Rounded up, so that all lengths share a few sizes. Pages that are never touched cost nothing.
        size_bytes = 1 << (size_bytes - 1).bit_length()
        idle = self._idle[size_bytes]
        try:
            memory = idle.pop()
        except IndexError:
            memory = np.empty(size_bytes, np.uint8).data
        # Every view and tensor keeps this array alive, because what lies under it is no array.
        flat = np.frombuffer(memory, dtype, count)
        weakref.finalize(flat, idle.append, memory).atexit = False
        return flat.reshape(shape)
