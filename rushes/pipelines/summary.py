"""What a build did."""

from dataclasses import dataclass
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
class Summary:
    output: Path
    files: int
    samples: int
    shards: int
    kept_s: float
    rejected: list[RejectedSpan]
    stages: dict[str, StageProgress]
    wall_s: float

    @property
    def footage_s(self) -> float:
        return self.kept_s + sum(span.end_s - span.start_s for span in self.rejected)
