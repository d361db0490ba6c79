"""Runs stages on a pool of processes on this machine."""

import heapq
import logging
import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_bool
from dataclasses import dataclass, field
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from typing import Self

import psutil

from rushes.pipelines.ledger import Ledger
from rushes.pipelines.progress import Progress
from rushes.pipelines.stage import AnyStage, BatchStage, Outputs
from rushes.pipelines.worker import Done, Failed, Task, serve
from rushes.schemas.errors import RushesError
from rushes.schemas.records import Record, Rejection
from rushes.storage.work import WorkFolder

MAX_WORKERS = 61 if os.name == "nt" else 4096
"""Windows cannot wait on more pipes at once."""
WINDOWS_CRASH_CODES = 0xC0000000
Position = tuple[int, ...]
"""A record's place in the order that one worker would give: its input's position, then its own index."""


@dataclass
class Outcome:
    records: list[Record] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


def default_workers() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A new process inherits this, so Ctrl-C cannot break into its start-up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the hold.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Worker:
    def __init__(self, work: WorkFolder, cores_to_spare: c_bool) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, work, cores_to_spare), daemon=True)
        with _ctrl_c_held():
            self.process.start()
        other_end.close()
        self.busy_with: tuple[int, list[Position]] | None = None
        self.fraction_done = 0.0
        self.last_stage: AnyStage | None = None

    def retire(self) -> None:
        """Let an idle worker tear its stage down."""
        self.connection.close()
        self.process.join(self.last_stage.teardown_s if self.last_stage else 0)
        self.stop()

    def stop(self) -> None:
        """Everything a worker writes is atomic, so there is nothing to wait for."""
        self.process.kill()
        self.process.join()
        self.connection.close()


class LocalRunner:
    """Workers start when there is work for them, and live until the runner is closed."""

    def __init__(self, work: WorkFolder, workers: int | None, progress: Progress) -> None:
        self.work, self.progress = work, progress
        self.slots: list[_Worker | None] = [None] * min(workers or default_workers(), MAX_WORKERS)
        self.cores_to_spare = multiprocessing.RawValue(c_bool)
        """Shared with the workers: true while there is an idle one for each that is busy."""
        self._memory_gb = psutil.virtual_memory().available / 1e9

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in filter(None, self.slots):
            worker.stop()

    def run(self, stages: Sequence[AnyStage], records: Sequence[Record]) -> Outcome:
        """Pass each record through the stages, reusing finished results. The outcome's order is always the same."""
        return _Run(self, stages).complete(records)

    def gpus_by_slot(self, stage: AnyStage) -> Sequence[str | None]:
        """An entry for each worker that may run this stage: as many as memory and GPUs allow."""
        resources = stage.resources()
        workers = max(min(len(self.slots), int(self._memory_gb // resources.memory_gb)), 1)
        if resources.adapters:
            return [str(adapter) for adapter in resources.adapters[:workers]]
        if not resources.gpus:
            return [None] * workers
        import torch

        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return (visible.split(",") if visible else [str(gpu) for gpu in range(torch.cuda.device_count())])[:workers]


class _Run:
    def __init__(self, runner: LocalRunner, stages: Sequence[AnyStage]) -> None:
        self._runner, self._stages = runner, stages
        self._ledgers = [Ledger(runner.work, stage) for stage in stages]
        self._gpus_by_slot = [runner.gpus_by_slot(stage) for stage in stages]
        self._records: dict[Position, Record] = {}
        self._rejections: dict[Position, Rejection] = {}
        # One heap a stage. Large records go first, so that no long task is left to run alone at the end.
        self._waiting: list[list[tuple[float, Position]]] = [[] for _ in stages]

    def complete(self, records: Sequence[Record]) -> Outcome:
        self._admit(0, (), records)
        while busy := self._dispatch():
            for connection in wait([worker.connection for worker in busy]):
                self._receive(next(worker for worker in busy if worker.connection is connection))
        return Outcome(
            [record for _, record in sorted(self._records.items())],
            [rejection for _, rejection in sorted(self._rejections.items())],
        )

    def _admit(self, level: int, parent: Position, outputs: Outputs) -> None:
        for index, output in enumerate(outputs):
            position = (*parent, index)
            if isinstance(output, Rejection):
                self._rejections[position] = output
            elif level == len(self._stages):
                self._records[position] = output
            elif (finished := self._ledgers[level].finished(output)) is not None:
                self._runner.progress.reuse(self._stages[level].name)
                self._admit(level + 1, position, finished)
            else:
                stage = self._stages[level]
                self._records[position] = output
                self._runner.progress.expect(stage.name, output.cost())
                heapq.heappush(self._waiting[level], (0 if isinstance(stage, BatchStage) else -output.cost(), position))

    def _dispatch(self) -> list[_Worker]:
        """Give each idle worker the earliest stage's next task. Returns the workers that are busy."""
        slots = self._runner.slots
        self._retire_finished_workers()
        for slot, worker in enumerate(slots):
            level = None if worker and worker.busy_with else self._ready_level(slot)
            if level is not None:
                stage, waiting = self._stages[level], self._waiting[level]
                size = min(stage.batch_size() if isinstance(stage, BatchStage) else 1, len(waiting))
                positions = [heapq.heappop(waiting)[1] for _ in range(size)]
                worker = slots[slot] = worker or _Worker(self._runner.work, self._runner.cores_to_spare)
                worker.busy_with, worker.fraction_done, worker.last_stage = (level, positions), 0.0, stage
                self._runner.progress.advance(stage.name, 0)
                records = [self._records[position] for position in positions]
                worker.connection.send(Task(stage, records, self._gpus_by_slot[level][slot]))
        busy = [worker for worker in slots if worker and worker.busy_with]
        self._runner.cores_to_spare.value = 2 * len(busy) <= len(slots)
        return busy

    def _retire_finished_workers(self) -> None:
        """What they hold, such as an editor on a GPU or a library that clashes, must not meet later stages."""
        drained = [stage for stage, waiting in zip(self._stages, self._waiting, strict=True) if not waiting]
        ended = [stage for stage in drained if stage.teardown_s or stage.spoils_worker]
        for slot, worker in enumerate(self._runner.slots):
            if worker and not worker.busy_with and any(stage is worker.last_stage for stage in ended):
                worker.retire()
                self._runner.slots[slot] = None

    def _ready_level(self, slot: int) -> int | None:
        running = {worker.busy_with[0] for worker in self._runner.slots if worker and worker.busy_with}
        more_may_come = False
        for level, stage in enumerate(self._stages):
            is_held_back = more_may_come and isinstance(stage, BatchStage)
            if self._waiting[level] and slot < len(self._gpus_by_slot[level]) and not is_held_back:
                return level
            more_may_come = more_may_come or bool(self._waiting[level]) or level in running
        return None

    def _receive(self, worker: _Worker) -> None:
        assert worker.busy_with
        level, positions = worker.busy_with
        stage, records = self._stages[level], [self._records[position] for position in positions]
        try:
            message = worker.connection.recv()
        except (EOFError, ConnectionError):
            message = self._bury(worker)
        fraction = message if isinstance(message, float) else 1.0
        cost = (fraction - worker.fraction_done) * sum(record.cost() for record in records)
        self._runner.progress.advance(stage.name, cost, 0 if isinstance(message, float) else len(records))
        worker.fraction_done = fraction
        if isinstance(message, Failed):
            message = Done([[_blame(stage, records[0], message)]])
        if isinstance(message, Done):
            worker.busy_with = None
            for position, outputs in zip(positions, message.results, strict=True):
                del self._records[position]
                self._admit(level + 1, position, outputs)

    def _bury(self, worker: _Worker) -> Failed:
        worker.process.join()
        worker.stop()
        self._runner.slots[self._runner.slots.index(worker)] = None
        code = worker.process.exitcode or 0
        if code >= WINDOWS_CRASH_CODES:
            return Failed(f"the worker crashed with status {code:#x}", is_environment=False)
        if code >= 0:
            return Failed("a worker could not start. A script needs `if __name__ == '__main__':` around it", True)
        death = signal.Signals(-code).name
        if death in ("SIGSEGV", "SIGABRT", "SIGFPE"):
            return Failed(f"the worker crashed with {death}", is_environment=False)
        return Failed(f"a worker was stopped by {death}. If memory ran out, lower --workers", is_environment=True)


def _blame(stage: AnyStage, record: Record, failure: Failed) -> Rejection:
    """List the record and go on, or stop the job. The rejection is not stored, so the next run tries again."""
    rejection = None if failure.is_environment else stage.rejection_after_crash(record, failure.message)
    if rejection:
        logging.getLogger("rushes").warning("%s failed on one input: %s", stage.name, failure.message)
        return rejection
    raise RushesError(f"{stage.name} failed: {failure.message}. Finished work is kept; run the command again.")
