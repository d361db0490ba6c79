"""Folders of numbered pictures."""

from rushes.preprocessing.corpora.findings import Entry, Findings
from rushes.preprocessing.corpora.tree import first_gap, numbered_frames
from rushes.schemas.sources import Labels, Reading


def add_frame_folder(findings: Findings, folder: str, names: list[str], rate: float | None, labels: Labels) -> None:
    """A rate that is still unknown when all readers are done is an error."""
    pattern, frames = numbered_frames(names)
    reading = Reading(frame_rate=rate, frame_pattern=pattern)
    entry = Entry(folder, reading, labels, tuple(name for _, name in frames))
    if not frames:
        findings.refuse(entry, "missing_frames", "the folder holds no numbered pictures")
    elif gap := first_gap([number for number, _ in frames], 1):
        findings.refuse(entry, "missing_frames", gap)
    else:
        findings.entries.append(entry)


def is_a_sequence(names: list[str]) -> bool:
    """Rather than a few photographs."""
    frames = numbered_frames(names)[1]
    return len(frames) >= max(5, len(names) / 2) and frames[-1][0] - frames[0][0] < 2 * len(frames)
