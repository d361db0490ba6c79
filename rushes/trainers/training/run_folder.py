"""A run's folder: one job at a time, and only the run that began it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.model_record import ModelRecord
from rushes.schemas.train_config import TrainConfig
from rushes.trainers.models.stored import WEIGHTS_FILE, checkpoints_of
from rushes.trainers.training.checkpoints import clear_unfinished
from rushes.trainers.training.world import World

LOCK_FILE = ".lock"
_ADVICE = "To start another run, name another folder."


@contextmanager
def held(run: Path, world: World) -> Iterator[Path | None]:
    """Yields the checkpoint to go on from."""
    from filelock import FileLock, Timeout

    lock, is_taken = FileLock(run / LOCK_FILE, blocking=False), False
    try:
        if world.is_first:
            run.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
                clear_unfinished(run)
            except Timeout:
                is_taken = True
        if world.highest(is_taken):
            raise RushesError(f"Another job is training in {run}.")
        checkpoints = checkpoints_of(run)
        if not checkpoints and (run / WEIGHTS_FILE).exists():
            raise UsageError(f"{run} has weights, which would be lost, and no checkpoint to go on from. {_ADVICE}")
        yield checkpoints[-1] if checkpoints else None
    finally:
        lock.release()


def require_same_options(run: Path, before: TrainConfig, now: TrainConfig) -> None:
    """Of those that say what is learned. The loader's state guards the data's own."""
    if before.method != now.method:
        raise UsageError(f"{run} is a run of {before.method}. {_ADVICE}")
    _require_same(run, _defining_options(before), _defining_options(now))


def require_same_inputs(run: Path, before: ModelRecord, now: ModelRecord) -> None:
    free = ("frames", "width_px", "height_px") if now.config.data.accept_changes else ()
    _require_same(run, _inputs(before, free), _inputs(now, free))


def _defining_options(config: TrainConfig) -> dict[str, Any]:
    sections = config.model_dump(include={"model", "flow"}, exclude={"model": {"base"}})
    return {f"{section}.{name}": value for section, options in sections.items() for name, value in options.items()}


def _inputs(record: ModelRecord, free: tuple[str, ...]) -> dict[str, Any]:
    bases = {f"a base whose {part}": version.revision for part, version in record.bases.items()}
    return bases | {f"data whose {name}": value for name, value in record.data if name not in free}


def _require_same(run: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    for name, value in now.items():
        if before[name] != value:
            raise UsageError(f"{run} was begun with {name} = {before[name]}, not {value}. {_ADVICE}")
