"""A worker process: one core, one task at a time."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from ctypes import c_bool
from dataclasses import dataclass
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from typing import Any

from rushes.pipelines.ledger import Ledger
from rushes.pipelines.stage import AnyStage, BatchStage, Outputs
from rushes.schemas.errors import RushesError
from rushes.schemas.records import Record
from rushes.storage.task_context import TaskContext
from rushes.storage.work import WorkFolder

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "RAYON_NUM_THREADS",
    ),
    "1",
) | {"LP_NUM_THREADS": "0"}  # Mesa's software renderer counts the threads that it adds.
REPORTED_STEP = 0.002


@dataclass(frozen=True)
class Task:
    stage: AnyStage
    records: Sequence[Record]
    gpu: str | None = None


@dataclass(frozen=True)
class Done:
    results: Sequence[Outputs]


@dataclass(frozen=True)
class Failed:
    message: str
    is_environment: bool
    """The machine is at fault (disk, memory, a model), and not the input."""


def serve(connection: Connection, work: WorkFolder, cores_to_spare: c_bool) -> None:
    """Answer each Task with any number of fractions done, then Done or Failed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The driver takes Ctrl-C, and stops its workers.
    threading.Thread(target=_exit_with_driver, daemon=True).start()
    _use_one_thread()
    tools: dict[AnyStage, Any] = {}
    while True:
        try:
            task: Task = connection.recv()
        except (EOFError, ConnectionError):
            for stage, held in tools.items():
                stage.teardown(held)
            return
        try:
            if task.gpu is not None and task.stage.resources().gpus:
                os.environ["CUDA_VISIBLE_DEVICES"] = task.gpu
            if task.stage not in tools:
                tools[task.stage] = task.stage.setup()
            connection.send(Done(_perform(task, tools[task.stage], work, connection, cores_to_spare)))
        except (RushesError, OSError, MemoryError) as error:
            connection.send(Failed(str(error) or "out of memory", is_environment=True))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno})"
            connection.send(Failed(message, is_environment=task.stage not in tools))


def _perform(
    task: Task, tools: Any, work: WorkFolder, connection: Connection, cores_to_spare: c_bool
) -> Sequence[Outputs]:
    reported = 0.0

    def report_fraction(fraction: float) -> None:
        nonlocal reported
        if fraction >= reported + REPORTED_STEP:
            reported = fraction
            connection.send(min(fraction, 1.0))

    ledger = Ledger(work, task.stage)
    keys = [ledger.key(record) for record in task.records]
    if isinstance(task.stage, BatchStage):
        results = task.stage.process_batch(tools, task.records, work)
    else:
        prefix = f"{ledger.folder}/{keys[0][:2]}/{keys[0]}"
        context = TaskContext(work, prefix, report_fraction, lambda: cores_to_spare.value, task.gpu)
        results = [task.stage.process(tools, task.records[0], context)]
    if all(map(task.stage.is_lasting, results)):
        ledger.publish(dict(zip(keys, results, strict=True)))
    return results


def _use_one_thread() -> None:
    os.environ.update(ONE_THREAD)
    # The user's script is imported again in each worker, and may have loaded these before the line above.
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _exit_with_driver() -> None:
    """A killed driver must leave no worker behind to write beside the next run."""
    if driver := parent_process():
        driver.join()
        os._exit(1)
