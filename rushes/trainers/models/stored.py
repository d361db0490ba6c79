"""Finding and reading a run's checkpoints and final weights: JSON and safetensors, never a pickle. Imports no torch."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.model_record import CheckpointRecord, ModelRecord
from rushes.storage.files import atomic_path

if TYPE_CHECKING:
    from torch import Tensor

WEIGHTS_FILE = "weights.safetensors"
CHECKPOINTS_FOLDER = "checkpoints"
CHECKPOINT_FILE = "checkpoint.json"
RECORD_KEY = "rushes"


def checkpoint_folder(run: Path, step: int) -> Path:
    return run / CHECKPOINTS_FOLDER / f"step-{step:07d}"


def rank_file(checkpoint: Path, rank: int) -> Path:
    return checkpoint / f"rank-{rank:05d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """The whole ones, oldest first."""
    found = [path for path in (run / CHECKPOINTS_FOLDER).glob("step-*") if re.fullmatch(r"step-\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("step-")))


def read_checkpoint(checkpoint: Path) -> CheckpointRecord:
    with _reading(checkpoint):
        return CheckpointRecord.model_validate_json((checkpoint / CHECKPOINT_FILE).read_bytes())


def locate(path: Path | str) -> Path:
    """A weights file or a checkpoint. Of a run, whichever has been trained the longest."""
    path = Path(path).expanduser()
    if path.is_file() or (path / CHECKPOINT_FILE).is_file():
        return path
    candidates = [one for one in (path / WEIGHTS_FILE, *checkpoints_of(path)[-1:]) if one.exists()]
    if not candidates:
        raise UsageError(f"{path} is not a run of `rushes train`, its {WEIGHTS_FILE} or one of its checkpoints.")
    return max(candidates, key=lambda one: _record_of(one).step)


def read_record(path: Path | str) -> ModelRecord:
    return _record_of(locate(path))


def write_checkpoint_record(checkpoint: Path, record: CheckpointRecord) -> None:
    with atomic_path(checkpoint / CHECKPOINT_FILE) as partial:
        partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")


def write_weights(path: Path, weights: dict[str, "Tensor"], record: ModelRecord) -> None:
    write_tensors(path, weights, {RECORD_KEY: record.model_dump_json()})


def write_tensors(path: Path, tensors: dict[str, "Tensor"], metadata: dict[str, str] | None = None) -> None:
    from safetensors.torch import save_file

    with atomic_path(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode
        try:
            save_file(tensors, partial, metadata)
        except SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from None
        partial.chmod(mode)  # safetensors ignores the umask.


class StoredTensors:
    """Each file holds a run of every tensor's rows, so any rows can be read, however many ranks wrote them."""

    def __init__(self, path: Path, files: list[Any]) -> None:
        self._path, self._files = path, files
        self.names: set[str] = set.intersection(*(set(file.keys()) for file in files))

    def require(self, name: str, shape: tuple[int, ...]) -> None:
        if name not in self.names or self.shape(name) != shape:
            raise RushesError(f"{self._path} is damaged: it has no {name} of shape {tuple(shape)}.")

    def shape(self, name: str) -> tuple[int, ...]:
        shapes = [file.get_slice(name).get_shape() for file in self._files]
        return sum(shape[0] for shape in shapes), *shapes[0][1:]

    def read(self, name: str, rows: range | None = None) -> "Tensor":
        import torch

        rows = range(self.shape(name)[0]) if rows is None else rows
        parts, first = [torch.empty(0, *self.shape(name)[1:])], 0
        for piece in (file.get_slice(name) for file in self._files):
            count = piece.get_shape()[0]
            if (start := max(rows.start - first, 0)) < (stop := min(rows.stop - first, count)):
                parts.append(piece[start:stop])
            first += count
        return torch.cat(parts)


@contextmanager
def open_tensors(located: Path) -> Iterator[StoredTensors]:
    ranks = range(len(read_checkpoint(located).sha256)) if located.is_dir() else ()
    with ExitStack() as stack:
        with _reading(located):
            paths = [rank_file(located, rank) for rank in ranks] or [located]
            files = [stack.enter_context(safe_open(path, "pt")) for path in paths]
        yield StoredTensors(located, files)


def _record_of(located: Path) -> ModelRecord:
    if located.is_dir():
        return read_checkpoint(located).model
    with _reading(located), safe_open(located, "numpy") as file:
        if RECORD_KEY not in (metadata := file.metadata() or {}):
            raise UsageError(f"{located} was not written by `rushes train`: it does not say how it was trained.")
        return ModelRecord.model_validate_json(metadata[RECORD_KEY])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join([".".join(map(str, problem["loc"])), problem["msg"]]).strip()
        raise RushesError(f"{path} is damaged, or from a later release: {cause}") from None
    except (SafetensorError, FileNotFoundError) as error:
        raise RushesError(f"{path} is damaged, or not in safetensors format: {error}") from None
