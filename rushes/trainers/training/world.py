"""This process's place among the ranks of a job, under torchrun, under srun or alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor

from rushes.schemas.errors import SetupError, UsageError

TIMEOUT = timedelta(hours=1)
"""Ranks wait this long for one that is downloading Wan or writing a checkpoint."""


@dataclass(frozen=True)
class World:
    rank: int
    size: int
    device: torch.device

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def gathered(self, values: Tensor) -> Tensor:
        """Every rank's, stacked, on the CPU. Each rank waits for all."""
        values = values.to(self.device)
        everyones = [torch.empty_like(values) for _ in range(self.size)] if self.size > 1 else [values]
        if self.size > 1:
            dist.all_gather(everyones, values)
        return torch.stack(everyones).cpu()

    def highest(self, number: int) -> int:
        return int(self.gathered(torch.tensor([number])).max())

    def barrier(self) -> None:
        self.highest(0)


@contextmanager
def joined_world(device_type: str) -> Iterator[World]:
    """Uses the caller's process group, if there is one."""
    rank, size, local_rank = _place()
    device = _device(device_type, local_rank)
    if dist.is_initialized():
        yield World(dist.get_rank(), dist.get_world_size(), device)
    elif size == 1:
        yield World(0, 1, device)
    else:
        if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
            raise UsageError(f"{size} ranks need MASTER_ADDR and MASTER_PORT. docs/training.md has an sbatch script.")
        on_gpu = device.type == "cuda"
        dist.init_process_group(
            "nccl" if on_gpu else "gloo",
            rank=rank,
            world_size=size,
            timeout=TIMEOUT,
            device_id=device if on_gpu else None,
        )
        yield World(rank, size, device)
        dist.destroy_process_group()  # Not after an error: it would wait for ranks that are waiting for this one.


def _place() -> tuple[int, int, int]:
    # SLURM_NTASKS would not do: a batch script has it too, though it is one process.
    for names in (("RANK", "WORLD_SIZE", "LOCAL_RANK"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")):
        if names[0] in os.environ and names[1] in os.environ:
            rank, size, local_rank = (int(os.environ.get(name, 0)) for name in names)
            return rank, size, local_rank
    return 0, 1, 0


def _device(device_type: str, local_rank: int) -> torch.device:
    if device_type == "cpu":
        return torch.device("cpu")
    if not (visible := torch.cuda.device_count()):
        raise SetupError(
            "There is no CUDA GPU. `--config tiny` trains on a CPU, and so does `--set system.device=cpu`."
        )
    if local_rank >= visible > 1:
        raise UsageError(f"This machine has more ranks than its {visible} GPUs.")
    device = torch.device("cuda", local_rank % visible)  # Slurm may show each task only its own.
    torch.cuda.set_device(device)
    return device
