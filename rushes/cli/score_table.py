"""The report of `rushes evaluate` as text."""

from collections import defaultdict
from collections.abc import Iterable

from rushes.cli.wording import printable, table_lines
from rushes.schemas.evaluation import MetricResult, Report


def score_lines(report: Report) -> list[str]:
    metrics = report.metrics.items()
    rows = [("metric", "value", "", "better", "videos", "scored", "no face")]
    rows += [(name, *_cells(metric)) for name, metric in metrics]
    computed = [(name, metric) for name, metric in metrics if metric.value is not None]
    differences = [(name, sentence) for name, metric in computed for sentence in metric.differs_from_paper]
    return [
        f"{report.protocol}: {len(report.videos)} video(s), less the first frame of each",
        *table_lines(rows),
        *_remarks("Not computed", ((name, metric.not_computed) for name, metric in metrics if metric.not_computed)),
        *_remarks("* Not comparable with the paper's figure", differences),
        "",
        *report.notes,
    ]


def _cells(metric: MetricResult) -> tuple[str, str, str, str, str, str]:
    without_face = f"{metric.without_face:,}" if metric.without_face else ""
    if metric.value is None:
        return "not computed", "", "", "", "", without_face
    marks = f"{metric.unit:<3} {'*' if metric.differs_from_paper else ' '}"
    return f"{metric.value:.4f}", marks, metric.better, f"{metric.videos:,}", f"{metric.scored:,}", without_face


def _remarks(heading: str, remarks: Iterable[tuple[str, str]]) -> list[str]:
    names = defaultdict(list)
    for name, remark in remarks:
        names[remark].append(name)
    lines = [f"  {', '.join(sharing)}: {printable(remark)}" for remark, sharing in names.items()]
    return ["", f"{heading}:", *lines] if lines else []
