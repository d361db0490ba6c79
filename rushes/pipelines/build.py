"""Footage to a dataset: what `rushes portrait` and `rushes clips` do."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rushes.pipelines.extras import require_extra
from rushes.pipelines.progress import Progress
from rushes.pipelines.recipes import stages_of
from rushes.pipelines.summary import RejectedSpan, Summary
from rushes.preprocessing.sources import Inputs, find_sources
from rushes.schemas.config import ClipsConfig
from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.records import Clip, Rejection
from rushes.shards.samples import path_text, sample_of

if TYPE_CHECKING:
    from rushes.shards.dataset import Dataset

PathLike = str | os.PathLike[str]


def build(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    config: ClipsConfig,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Build or resume a dataset; a `PortraitConfig` makes it one of portraits. `workers` defaults to the cores."""
    started_s = time.monotonic()
    require_extra(config.kind)
    from rushes.pipelines.job import started_job

    root, progress = Path(output).absolute(), progress or Progress()
    found = find_sources([Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs])
    check = partial(_check_continues, config=config, found=found)
    with started_job(root, config, stages_of, check, workers, progress) as job:
        outcome = job.runner.run(job.stages, found.sources)

        from rushes.pipelines.assembly import assemble

        clips = [record for record in outcome.records if isinstance(record, Clip)]
        rejected = _rejected_spans(found, clips, outcome.rejections)
        if job.previous is not None and not config.shards.drop_unlisted:
            _check_nothing_went_bad(job.previous, found, outcome.rejections)
        shards = 0
        if job.should_publish(len(clips)):
            paths = {source.key: source.path for source in found.sources}
            described = [sample_of(clip, paths[clip.source_key], config.video) for clip in clips]
            shards = len(assemble(job, described, rejected).shards)
    return Summary(
        output=Path(output),
        files=len(found.sources) + len(found.copies) + len(found.unreadable),
        samples=len(clips),
        shards=shards,
        kept_s=sum(clip.end_s - clip.start_s for clip in clips),
        rejected=rejected,
        stages=dict(progress.stages),
        wall_s=time.monotonic() - started_s,
    )


def _check_continues(previous: "Dataset", config: ClipsConfig, found: Inputs) -> None:
    """Samples may be all that is left of their footage, so none is dropped merely because a run omits its source."""
    keys = {source.key for source in found.sources}
    paths = {path_text(source.path) for source in found.sources + found.copies}
    rows = previous.index.select(["source", "source_key"]).to_pylist()
    unlisted = sorted({row["source"] for row in rows if row["source_key"] not in keys and row["source"] not in paths})
    if unlisted and not config.shards.drop_unlisted:
        raise UsageError(
            f"{previous.root} holds samples from {len(unlisted)} file(s) that are not among these inputs or cannot be "
            f"read, such as {unlisted[0]}. Name them too, choose another output folder, or remove their samples "
            "with --set shards.drop_unlisted=true."
        )


def _check_nothing_went_bad(previous: "Dataset", found: Inputs, rejections: Sequence[Rejection]) -> None:
    """Nor because its source has since been damaged."""
    keys = {source.key for source in found.sources}
    stored = dict(zip(previous.index["source"].to_pylist(), previous.index["source_key"].to_pylist(), strict=True))
    faults = {rejection.source_key: rejection for rejection in rejections if rejection.stage == "decode"}
    for source in found.sources + found.copies:
        fault, stored_key = faults.get(source.key), stored.get(path_text(source.path))
        if fault and stored_key and (stored_key not in keys or fault.reason == "crashed"):
            raise RushesError(
                f"{path_text(source.path)} has samples in {previous.root}, but can no longer be read whole: "
                f"{fault.detail}. Restore it, or give those samples up with --set shards.drop_unlisted=true."
            )


def _rejected_spans(found: Inputs, clips: Sequence[Clip], rejections: Sequence[Rejection]) -> list[RejectedSpan]:
    paths = {source.key: path_text(source.path) for source in found.sources}
    spans = [
        RejectedSpan(paths[rejection.source_key], **rejection.model_dump(exclude={"source_key"}))
        for rejection in rejections
    ]
    durations_s: dict[str, float] = defaultdict(float)
    parts: list[Clip | Rejection] = [*clips, *rejections]
    for part in parts:
        durations_s[part.source_key] = max(durations_s[part.source_key], part.end_s)
    spans += [
        RejectedSpan(path_text(copy.path), 0, durations_s[copy.key], "list", "duplicate", f"same as {paths[copy.key]}")
        for copy in found.copies
    ]
    spans += [RejectedSpan(path_text(path), 0, 0, "list", "unreadable", why) for path, why in found.unreadable.items()]
    return sorted(spans, key=lambda span: (span.source, span.start_s))
