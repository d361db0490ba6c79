"""Options of the runners."""

import shlex
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rushes.schemas.section import Section

Backend = Literal["local", "ray", "beam"]
_Words = BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)


class RunnerConfig(Section):
    """Where and how stages run. None of it changes a result, so none is recorded in a dataset."""

    backend: Backend = Field(default="local", description="`local`, `ray` or `beam`. The same as `--runner`.")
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
        return self
