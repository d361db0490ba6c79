"""The words that end a build."""

from collections import defaultdict

from rushes.pipelines.preview import Preview
from rushes.pipelines.summary import RejectedSpan, Summary
from rushes.schemas.conventions import REJECTS_FILE

MAX_LISTED_FILES = 20


def duration_text(seconds: float) -> str:
    return (
        f"{seconds:.1f} s"
        if seconds < 120
        else f"{seconds / 60:.1f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def summary_text(summary: Summary) -> str:
    share = f" ({summary.kept_s / summary.footage_s:.1%})" if summary.footage_s else ""
    lines = [
        f"Kept {summary.samples} clips from {summary.files} file(s): "
        f"{duration_text(summary.kept_s)} of {duration_text(summary.footage_s)}{share}."
    ]
    by_reason: dict[str, list[RejectedSpan]] = defaultdict(list)
    for span in summary.rejected:
        by_reason[span.reason].append(span)
    if by_reason:
        lines.append(f"Rejected (all are in {summary.output / REJECTS_FILE}):" if summary.samples else "Rejected:")
    for reason, spans in sorted(by_reason.items()):
        lost = duration_text(sum(span.end_s - span.start_s for span in spans))
        lines.append(f"  {reason:<16}{lost:>10} in {len(spans)} span(s)")

    faults = [span for span in summary.rejected if span.stage in ("list", "decode") and span.reason != "duplicate"]
    lines += [f"  {_printable(span.source)}: {span.reason}: {span.detail}" for span in faults[:MAX_LISTED_FILES]]
    if len(faults) > MAX_LISTED_FILES:
        lines.append(f"  and {len(faults) - MAX_LISTED_FILES} more files")

    reused = [f"{name} {stage.reused} of {stage.total}" for name, stage in summary.stages.items() if stage.reused]
    speed = f"reusing {', '.join(reused)}" if reused else f"{summary.footage_s / summary.wall_s:.1f} times real time"
    lines.append(f"Took {duration_text(summary.wall_s)}, {speed}.")
    if summary.samples:
        lines.append(f"The dataset is in {summary.output}: {summary.shards} shard(s).")
    return "\n".join(lines)


def preview_text(preview: Preview) -> str:
    found = preview.inputs
    size_gb = sum(source.size_bytes for source in found.sources) / 1e9
    lines = [
        f"Would run {', '.join(preview.stage_names)} and pack on {len(found.sources)} file(s), {size_gb:.2f} GB; "
        f"{preview.already_cut} are already cut."
    ]
    lines += [f"  {_printable(str(copy.path))}: duplicate" for copy in found.copies]
    lines += [f"  {_printable(str(path))}: {cause}" for path, cause in found.unreadable.items()]
    return "\n".join(lines)


def _printable(name: str) -> str:
    """A file name must not be able to send commands to the terminal."""
    return name if name.isprintable() else ascii(name)
