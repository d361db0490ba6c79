"""What passes between a worker and its process, and how."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from rushes.pipelines.stage import AnyStage, Outputs
from rushes.schemas.records import Record
from rushes.storage.work import WorkFolder

LENGTH_BYTES = 8
SPARE_CORE, NO_SPARE_CORE = b"+", b"-"


@dataclass(frozen=True)
class Task:
    """Answered with any number of fractions done, the first once the stage is set up, and then Done or a Fault."""

    stage: AnyStage
    records: Sequence[Record]
    work: WorkFolder
    gpu: str | None


@dataclass(frozen=True)
class Prepare:
    stage: AnyStage


@dataclass(frozen=True)
class TearDown:
    pass


@dataclass(frozen=True)
class Done:
    results: Sequence[Outputs] = ()
    busy_s: float = 0
    """Without setting up."""
    warnings: Sequence[str] = ()


def packed(message: object) -> bytes:
    """Classes from the user's script or notebook travel whole. These bytes are never stored."""
    import cloudpickle

    return bytes(cloudpickle.dumps(message))


def unpacked(payload: bytes) -> Any:
    return pickle.loads(payload)


def write_frame(pipe: IO[bytes], payload: bytes) -> None:
    pipe.write(len(payload).to_bytes(LENGTH_BYTES) + payload)
    pipe.flush()


def read_frame(pipe: IO[bytes]) -> bytes | None:
    """None once the other end has gone."""
    length = int.from_bytes(pipe.read(LENGTH_BYTES))
    payload = pipe.read(length)
    return payload if length and len(payload) == length else None
