"""What readers make of the files."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from rushes.schemas.sources import Labels, Reading

MISSING = "missing"
SAME_AS, CUT_FROM = "same as {}", "cut from {} instead"
"""Of a file that is passed over for the one at that path."""


class Entry(NamedTuple):
    """A source that has no fingerprint yet."""

    path: str
    reading: Reading = Reading()
    labels: Labels = Labels()
    frames: tuple[str, ...] = ()
    """A frame folder's pictures, in order, relative to it."""


class Unusable(NamedTuple):
    """Something that an input names, but that cannot be cut."""

    path: str
    reason: str
    detail: str
    start_s: float = 0
    end_s: float = 0
    corpus: str = ""


@dataclass
class Findings:
    entries: list[Entry] = field(default_factory=list)
    unusable: list[Unusable] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """By corpus: footage that is left out on purpose, such as other cameras."""
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """A sentence without its full stop, and all that it is true of."""

    def refuse(self, entry: Entry, reason: str, detail: str) -> None:
        start_s, end_s = entry.reading.start_s or 0, entry.reading.end_s or 0
        self.unusable.append(Unusable(entry.path, reason, detail, start_s, max(start_s, end_s), entry.labels.corpus))

    def remark(self, sentence: str, name: str) -> None:
        self.remarks.setdefault(sentence, []).append(name)

    def notes(self) -> list[str]:
        return [
            f"{sentence}: {', '.join(names[:3])}{f' and {len(names) - 3:,} more' if len(names) > 3 else ''}."
            for sentence, names in self.remarks.items()
        ]


def cause_of(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error.args[0]!r}"
    return getattr(error, "strerror", None) or str(error)
