"""Options of the runners."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rushes.schemas.section import Section

Backend = Literal["local", "ray", "beam", "slurm"]
_Words = BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)
_OWN_SLURM_FLAGS = {
    "nodes": "runner.slurm_nodes",
    "time": "runner.slurm_hours",
    "output": "runner.slurm_folder",
    **dict.fromkeys(("cpus-per-task", "ntasks", "ntasks-per-node"), "--workers"),
}


class RunnerConfig(Section):
    """Where and how stages run. None of it changes a result, so none is recorded in a dataset."""

    backend: Backend = Field(default="local", description="`local`, `ray`, `beam` or `slurm`. The same as `--runner`.")
    address: str | None = Field(
        default=None,
        pattern=r"^(auto|[^/\s]+:\d{1,5})$",
        description="A Ray cluster to join, as `host:port` or `auto`. Unset starts a private one on this machine.",
    )
    node_wait_s: float = Field(
        default=600, ge=0, description="How long to wait for a node to join that cluster, if none can run a stage."
    )
    beam_options: Annotated[tuple[str, ...], _Words] = Field(
        default=(), repr=False, description="Beam's own flags, such as `--runner=FlinkRunner --flink_master=host:8081`."
    )
    slurm_nodes: int = Field(default=1, ge=1, description="Nodes of a Slurm job. Several become a Ray cluster.")
    slurm_hours: float = Field(default=12, gt=0, description="Its time limit. Near that, it is requeued and goes on.")
    slurm_extensions: int = Field(default=20, ge=0, description="How often. Pre-emption does not count.")
    slurm_options: Annotated[tuple[str, ...], _Words] = Field(
        default=(), description="sbatch's long flags, such as `--partition=gpu --gpus-per-node=8`."
    )
    slurm_folder: str = Field(default="rushes-slurm", description="For its script and logs. All nodes must see it.")
    dry_run_excerpts: int = Field(
        default=32, ge=0, description="How many excerpts of footage `--dry-run` builds. With 0 it only lists the work."
    )
    stall_timeout_s: float = Field(
        default=900, gt=0, description="A worker that reports no progress on a record for this long has hung."
    )
    tries: int = Field(default=2, ge=1, le=10, description="Tries at a record whose worker dies or hangs.")

    @model_validator(mode="after")
    def _options_suit_backend(self) -> Self:
        if self.address and self.backend != "ray":
            raise ValueError("runner.address needs --runner ray")
        if self.beam_options and self.backend != "beam":
            raise ValueError("runner.beam_options needs --runner beam")
        for option in self.slurm_options:
            if not re.fullmatch(r"--[a-z-]+(=.*)?", option) or not option.isprintable():
                raise ValueError(f"runner.slurm_options takes --name or --name=value, not {option!r}")
            if instead := _OWN_SLURM_FLAGS.get(option[2:].partition("=")[0]):
                raise ValueError(f"in place of {option} in runner.slurm_options, use {instead}")
        return self
