"""A dataset from generated footage."""

from pathlib import Path

from rushes.pipelines.build import build
from rushes.pipelines.extras import require_extra
from rushes.pipelines.progress import Progress
from rushes.pipelines.summary import Summary
from rushes.schemas.config import PortraitConfig


def build_demo(
    output: Path, config: PortraitConfig, workers: int | None = None, progress: Progress | None = None
) -> Summary:
    require_extra(config.kind)
    from rushes.rendering.demo_footage import ensure_demo_footage

    return build(ensure_demo_footage(), output / "portrait", config, workers, progress)
