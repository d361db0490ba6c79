"""Checkpoints: each rank writes its rows of every tensor, and a rename publishes them all.

torch's own distributed checkpoints are not used, because loading one unpickles its metadata.
"""

import os
import shutil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rushes.schemas.errors import RushesError
from rushes.schemas.model_record import CheckpointRecord, ModelRecord
from rushes.storage.files import file_sha256
from rushes.trainers.models import stored
from rushes.trainers.training.learner import MOMENTS, Learner

_UNFINISHED = "unfinished-"


def save(run: Path, learner: Learner, record: ModelRecord, loader_state: dict[str, Any]) -> Path:
    world, folder = learner.world, stored.checkpoint_folder(run, record.step)
    partial = _unfinished(folder)
    file = stored.rank_file(partial, world.rank)
    stored.write_tensors(file, {name: _own_part(learner, values).cpu() for name, values in learner.tensors().items()})
    digests = world.gathered(torch.tensor(list(bytes.fromhex(file_sha256(file)))))
    if world.is_first:
        if not {stored.rank_file(partial, rank) for rank in range(world.size)} <= set(partial.iterdir()):
            raise RushesError(f"{run} must be on a file system that all ranks share.")
        sha256 = [bytes(digest.tolist()).hex() for digest in digests]
        whole = CheckpointRecord(model=record, updates=learner.updates, loader=loader_state, sha256=sha256)
        stored.write_checkpoint_record(partial, whole)
        _sync(partial)
        partial.rename(folder)
        _sync(folder.parent)
        for old in stored.checkpoints_of(run)[: -learner.config.output.checkpoints_kept]:
            shutil.rmtree(old.rename(_unfinished(old)), ignore_errors=True)
    world.barrier()
    return folder


def restore(folder: Path, learner: Learner) -> None:
    world, record = learner.world, stored.read_checkpoint(folder)
    files = [(stored.rank_file(folder, rank), digest) for rank, digest in enumerate(record.sha256)]
    own = list(enumerate(files, 1))[world.rank :: world.size]
    damaged = [number for number, (file, digest) in own if not file.is_file() or file_sha256(file) != digest]
    if number := world.highest(max(damaged, default=0)):
        raise RushesError(f"{files[number - 1][0]} is damaged. Move its folder away to go on from the one before.")
    with stored.open_tensors(folder) as tensors, torch.no_grad():
        for name, values in learner.tensors().items():
            tensors.require(name, values.shape)
            if learner.is_sharded:
                _own_part(learner, values).copy_(tensors.read(name, _own_rows(learner, values)))
            else:
                values.copy_(tensors.read(name))
    learner.restore_updates(record.updates)


def export_weights(checkpoint: Path, path: Path) -> None:
    """One file, without the optimiser's moments."""
    with stored.open_tensors(checkpoint) as tensors:
        weights = {name: tensors.read(name) for name in tensors.names if name.partition("/")[0] not in MOMENTS}
    stored.write_weights(path, weights, stored.read_checkpoint(checkpoint).model)


def clear_unfinished(run: Path) -> None:
    for folder in (run / stored.CHECKPOINTS_FOLDER).glob(f"{_UNFINISHED}step-*"):
        shutil.rmtree(folder)


def _own_rows(learner: Learner, values: Tensor) -> range:
    """As FSDP divides them. The last ranks may get none."""
    share = -(-len(values) // learner.world.size)
    return range(len(values))[learner.world.rank * share :][:share]


def _own_part(learner: Learner, values: Any) -> Any:
    rows = _own_rows(learner, values)
    if learner.is_sharded:
        return values.to_local().view(len(rows), *values.shape[1:])
    return values[rows.start : rows.stop].contiguous()


def _unfinished(folder: Path) -> Path:
    return folder.with_name(_UNFINISHED + folder.name)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
