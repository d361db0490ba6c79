"""What a build did."""

from dataclasses import dataclass, field
from pathlib import Path

from rushes.pipelines.progress import StageProgress


@dataclass(frozen=True)
class RejectedSpan:
    """A row of `rejects.parquet`."""

    source: str
    start_s: float
    end_s: float
    stage: str
    reason: str
    detail: str


@dataclass(frozen=True)
class RejectedScene(RejectedSpan):
    """Its `source` is the key that the sample would have had."""

    environment: str
    family: str | None
    figure: float | None


@dataclass(frozen=True)
class Summary:
    output: Path
    files: int
    samples: int
    shards: int
    kept_s: float
    rejected: list[RejectedSpan]
    stages: dict[str, StageProgress]
    wall_s: float
    families: dict[str, int] | None = None
    """For scenes: how many of the kept cameras have each trajectory family."""
    notices: list[str] = field(default_factory=list)

    @property
    def footage_s(self) -> float:
        return self.kept_s + sum(span.end_s - span.start_s for span in self.rejected)
