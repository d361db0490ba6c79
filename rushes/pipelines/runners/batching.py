"""The order of records, and their batches: a function of the job's input alone, the same under every runner.

Inputs are ranked, and taken in groups of a fixed size. What a group's inputs come to is batched in order of position.
So a batch can start once the earlier records of its own group have arrived, and a slow input holds up only its group.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from rushes.pipelines.stage import AnyStage, BatchStage
from rushes.schemas.records import Record

INPUTS_PER_GROUP_AND_PLACE = 64
"""Times the batch size. Only a group's last batch may be short."""
LONG_QUEUE = 5000
TASK_S = 0.2
MAX_TASK_RECORDS = 256
Position = tuple[int, ...]
"""An input's rank, then the record's index among the outputs of each stage so far."""


class Item(NamedTuple):
    position: Position
    cost: float
    held: Record | bytes

    @classmethod
    def of(cls, position: Position, record: Record, is_compact: bool = False) -> Self:
        """As bytes, a record that has long to wait takes a fifth of the memory."""
        if is_compact:
            with suppress(pickle.PicklingError, AttributeError):  # Its class was defined inside a function.
                return cls(position, record.cost(), pickle.dumps(record))
        return cls(position, record.cost(), record)

    @property
    def record(self) -> Record:
        record: Record = pickle.loads(self.held) if isinstance(self.held, bytes) else self.held
        return record


Arrival = tuple[Position, Item | None]
"""None stands for a record whose result is stored already."""


def ranked(stages: Sequence[AnyStage], records: Sequence[Record]) -> list[int]:
    """The records' indexes by rank. Large ones go first, so that no long task is left to run alone at the end."""
    if not stages or isinstance(stages[0], BatchStage):
        return list(range(len(records)))
    return sorted(range(len(records)), key=lambda index: -records[index].cost())


def group_size(batch_size: int) -> int:
    return INPUTS_PER_GROUP_AND_PLACE * batch_size


def next_task_size(records: int, busy_s: float) -> int:
    """Tiny records travel together, or their round trips would take longer than they do. No result depends on it."""
    return max(min(int(TASK_S * records / max(busy_s, 1e-6)), 2 * records, MAX_TASK_RECORDS), 1)


class Batcher:
    """For one group. Stored results keep their places, so an interrupted run's batches are those of a whole one."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._chunk: list[Arrival] = []
        self._strays: list[Item] = []
        """From chunks that are partly stored, as when inputs are added. They are batched among themselves."""

    def add(self, arrivals: Iterable[Arrival]) -> list[list[Item]]:
        batches = []
        for arrival in sorted(arrivals, key=lambda arrival: arrival[0]):
            self._chunk.append(arrival)
            if len(self._chunk) == self._size:
                batches += self._close_chunk()
        return batches

    def finish(self) -> list[list[Item]]:
        return [batch for batch in (*self._close_chunk(), self._strays) if batch]

    def _close_chunk(self) -> list[list[Item]]:
        chunk, self._chunk = self._chunk, []
        wanted = [item for _, item in chunk if item is not None]
        if len(wanted) == len(chunk):
            return [wanted]
        self._strays += wanted
        if len(self._strays) < self._size:
            return []
        batch, self._strays = self._strays[: self._size], self._strays[self._size :]
        return [batch]


class BatchGate:
    """Takes records in any order, and lets each batch go as soon as nothing can come before it."""

    def __init__(self, batch_size: int, inputs: int) -> None:
        self._group_size = group_size(batch_size)
        self._on_the_way = [1] * inputs
        """By rank: records in earlier stages, and one until the input has been admitted."""
        self._arrivals: dict[int, list[Arrival]] = defaultdict(list)
        self._next_ranks = list(range(0, inputs, self._group_size))
        self._batchers = [Batcher(batch_size) for _ in self._next_ranks]

    def expect(self, rank: int) -> None:
        self._on_the_way[rank] += 1

    def arrive(self, position: Position, item: Item | None) -> None:
        self._arrivals[position[0]].append((position, item))

    def expect_one_less(self, rank: int) -> list[list[Item]]:
        self._on_the_way[rank] -= 1
        group = rank // self._group_size
        end = min((group + 1) * self._group_size, len(self._on_the_way))
        batches = []
        while (rank := self._next_ranks[group]) < end and not self._on_the_way[rank]:
            batches += self._batchers[group].add(self._arrivals.pop(rank, ()))
            self._next_ranks[group] += 1
        return batches + self._batchers[group].finish() if rank == end else batches
