"""How far each stage has come."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class StageProgress:
    total: int = 0
    done: int = 0
    reused: int = 0
    """Counted in `total` and `done` too."""
    total_cost: float = 0
    done_cost: float = 0
    started_s: float | None = None
    updated_s: float = 0

    @property
    def fraction(self) -> float:
        return min(self.done_cost / self.total_cost, 1) if self.done < self.total else 1

    @property
    def elapsed_s(self) -> float:
        return 0 if self.started_s is None else self.updated_s - self.started_s

    @property
    def remaining_s(self) -> float | None:
        """For the records that have reached this stage so far."""
        return self.elapsed_s * (1 / self.fraction - 1) if self.fraction else None


class Progress:
    def __init__(self, on_change: Callable[[str, StageProgress], None] | None = None) -> None:
        self.stages: dict[str, StageProgress] = defaultdict(StageProgress)
        self._on_change = on_change or (lambda name, stage: None)

    def expect(self, name: str, cost: float, records: int = 1) -> None:
        self.stages[name].total += records
        self.stages[name].total_cost += cost

    def reuse(self, name: str, records: int = 1) -> None:
        stage = self.stages[name]
        stage.total, stage.done, stage.reused = stage.total + records, stage.done + records, stage.reused + records

    def advance(self, name: str, cost: float, records: int = 0) -> None:
        stage = self.stages[name]
        stage.updated_s = time.monotonic()
        stage.started_s = stage.started_s or stage.updated_s
        stage.done_cost += cost
        stage.done += records
        self._on_change(name, stage)
