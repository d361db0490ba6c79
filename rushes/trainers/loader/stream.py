"""One rank's batches of an epoch, made ahead by threads.

Decoding, colour conversion and reading all release the interpreter's lock. So threads run side by side like
processes, but need no copy of each batch, no shared memory and no `__main__` guard.
"""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from rushes.schemas.errors import DatasetError
from rushes.schemas.loader_config import LoaderOptions
from rushes.trainers.loader.batch import Batch, PartialBatch, Reading, Slot, finished
from rushes.trainers.loader.buffers import Buffers
from rushes.trainers.loader.items import Items
from rushes.trainers.loader.order import EpochOrder
from rushes.trainers.loader.range_reader import RangeReader
from rushes.trainers.loader.ranges import DamageError, Fetched

FETCHES_PER_WORKER = 4
"""Requests under way at once, which hide a server's delay."""
T = TypeVar("T")


class Source(Protocol):
    items: Items
    identity: str

    def in_every_batch(self) -> Batch: ...

    def reading(self, item: int, frames: int, chance: int | None) -> Reading: ...


class _Task(NamedTuple):
    step: int
    place: int
    """In the global batch."""
    reading: Reading
    fetching: Future[Fetched] | None


class Stream:
    def __init__(
        self, source: Source, order: EpochOrder, options: LoaderOptions, reader: RangeReader, damaged: dict[str, str]
    ) -> None:
        self._source, self._order, self._options, self._reader, self._damaged = source, order, options, reader, damaged
        self._buffers = Buffers()

    def batches(self, first_step: int) -> Generator[Batch, None, None]:
        workers, size = self._options.workers, self._options.batch_size
        fetches = FETCHES_PER_WORKER * workers
        with ExitStack() as stack:
            decoders, fetchers = (_pool(stack, threads) for threads in (workers, fetches))
            tasks = _ahead(self._tasks(first_step, fetchers), fetches)
            started = (self._start(list(islice(tasks, size)), decoders) for _ in range(first_step, len(self._order)))
            for batch, waits in _ahead(started, -(-workers // size) + 1 if workers else 0):
                for wait in waits:
                    wait()
                yield finished(batch) | self._source.in_every_batch()

    def _tasks(self, first_step: int, fetchers: ThreadPoolExecutor | None) -> Iterator[_Task]:
        rank, size = self._options.rank, self._options.batch_size
        for step in range(first_step, len(self._order)):
            for place in range(rank * size, (rank + 1) * size):
                reading = self._reading(int(self._order.batches[step, place]), step, place)
                fetching = None
                if fetchers and not isinstance(reading.request.shard, Path):
                    fetching = fetchers.submit(self._reader.fetch, reading.request)
                yield _Task(step, place, reading, fetching)

    def _start(
        self, tasks: list[_Task], decoders: ThreadPoolExecutor | None
    ) -> tuple[PartialBatch, list[Callable[[], None]]]:
        batch = PartialBatch(len(tasks), self._buffers)
        jobs = [partial(self._fill, task, Slot(batch, place)) for place, task in enumerate(tasks)]
        return batch, [decoders.submit(job).result if decoders else job for job in jobs]

    def _reading(self, item: int, step: int, place: int) -> Reading:
        chance = None if self._options.fixed else int(self._order.chances[step, place])
        frames = min(self._order.frames.item(step), self._order.items.frames.item(item))
        return self._source.reading(item, frames, chance)

    def _fill(self, task: _Task, slot: Slot) -> None:
        """Other ranks wait for this step, so a damaged item gives its place to another."""
        step, place, first, fetching = task
        stand_ins = (self._reading(item, step, place) for item in self._order.stand_ins(step, place))
        for reading in chain([first], stand_ins):
            try:
                fetched = fetching.result() if fetching and reading is first else None
                with self._reader.open(reading.request, fetched) as opened:
                    reading.fill(opened, slot)
            except DamageError as error:
                self._report(reading, error)
            else:
                slot.put("stand_in", np.array(reading is not first or self._order.is_padding[step, place]))
                return
        raise DatasetError(f"{self._damaged[first.key]}, and no sound sample was found to take its place")

    def _report(self, reading: Reading, error: DamageError) -> None:
        message = f"{reading.key} in {reading.request.shard} is damaged: {error}"
        if self._damaged.setdefault(reading.key, message) is message:
            logging.getLogger("rushes").warning("%s. Another sample takes its place.", message)


def _pool(stack: ExitStack, threads: int) -> ThreadPoolExecutor | None:
    if not threads:
        return None
    pool = ThreadPoolExecutor(threads, thread_name_prefix="rushes-loader")
    stack.callback(pool.shutdown, wait=False, cancel_futures=True)
    return pool


def _ahead(values: Iterator[T], count: int) -> Iterator[T]:
    """The same values, each made `count` turns early."""
    waiting = deque(islice(values, count))
    for value in values:
        waiting.append(value)
        yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
