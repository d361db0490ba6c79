"""Splits for footage: a person, a recording and their copies stay on one side, and nothing stored moves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rushes.schemas.conventions import SPLITS
from rushes.shards.source_table import SourceRow
from rushes.shards.splits import split_of

PERSON, RECORDING, SOURCE, COPIES, PATH = "person:", "recording:", "source:", "~copies:", "~path:"
"""Sorted. Linked groups take their name, and so their split, from the first."""
HELD_OUT_FIRST = (*reversed(SPLITS), None)
CONFLICT, IN_BENCHMARK = "split_conflict", "in_benchmark"


class Candidate(NamedTuple):
    row: SourceRow
    """With the split that an earlier run gave it."""
    corpus_split: str | None = None
    is_benchmark: bool = False


@dataclass
class Placement:
    splits: dict[str, str] = field(default_factory=dict)
    """By source key."""
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By source key: a reason and its detail."""


class _Links:
    """Connected components, by union and find."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def root(self, group: str) -> str:
        parents = self._parents
        while (parent := parents.get(group, group)) != group:
            parents[group] = parents.get(parent, parent)
            group = parents[group]
        return group

    def join(self, groups: Iterable[str]) -> str:
        root, *others = sorted({self.root(group) for group in groups})
        self._parents.update(dict.fromkeys(others, root))
        return root


def place_sources(
    candidates: Sequence[Candidate], absent: Iterable[SourceRow], shares: Mapping[str, float]
) -> Placement:
    """`absent` is the sources that give no clip now. A model may have seen them, so their splits still count."""
    placement = Placement(refused=_tied_to_a_benchmark(candidates))
    remembered = {
        group: row.split
        for row in sorted(absent, key=lambda row: row.split or "")
        if row.split
        for group in _groups_of(row)
    }
    links, sides = _Links(), dict[str, str]()
    for row, corpus_split, is_benchmark in sorted(candidates, key=_precedence):
        if row.source_key in placement.refused:
            continue
        groups = _groups_of(row)
        claims = {side: group for group in groups if (side := sides.get(links.root(group)))}
        if row.split is None and not is_benchmark:
            claims |= {remembered[group]: group for group in groups if group in remembered}
        if own := corpus_split or row.split:
            claims[own] = SOURCE
        if len(claims) > 1:
            detail = " but ".join(f"{_in_words(group)} is in {side}" for side, group in sorted(claims.items()))
            placement.refused[row.source_key] = (CONFLICT, detail)
            continue
        root = links.join(groups)
        sides.update((root, side) for side in claims)
    _refuse_new_copies_of_refused(placement, [candidate.row for candidate in candidates])

    for row, _, _ in candidates:
        if row.source_key not in placement.refused:
            root = links.root(SOURCE + row.source_key)
            sides[root] = placement.splits[row.source_key] = sides.get(root) or split_of(root, shares)
    return placement


def _groups_of(row: SourceRow) -> list[str]:
    named = (
        (SOURCE, row.source_key),
        (SOURCE, row.file_key),
        (PATH, row.source),  # A file that is downloaded again keeps its side.
        (RECORDING, row.recording),
        (PERSON, row.person.casefold()),
        *((COPIES, group) for group in row.copy_groups),
    )
    return [kind + name for kind, name in named if name]


def _precedence(candidate: Candidate) -> tuple[bool, bool, int, str]:
    """Of two sources that cannot both stay, the later goes."""
    row = candidate.row
    side = candidate.corpus_split or row.split
    return not candidate.is_benchmark, row.split is None, HELD_OUT_FIRST.index(side), row.source_key


def _tied_to_a_benchmark(candidates: Sequence[Candidate]) -> dict[str, tuple[str, str]]:
    """They would leak it in `train`, and dilute it in `test`."""
    benchmarks = [candidate.row for candidate in candidates if candidate.is_benchmark]
    if not benchmarks:
        return {}
    links = _Links()
    for candidate in candidates:
        links.join(_groups_of(candidate.row))
    names = {links.root(SOURCE + row.source_key): row.name or row.source_key for row in benchmarks}
    return {
        row.source_key: (IN_BENCHMARK, f"linked by person, recording or copy to the benchmark's {name}")
        for row, _, is_benchmark in candidates
        if not is_benchmark and (name := names.get(links.root(SOURCE + row.source_key)))
    }


def _refuse_new_copies_of_refused(placement: Placement, rows: Sequence[SourceRow]) -> None:
    """A copy shows the same people as the source that was refused, although no label says so."""
    refusals = {
        group: why
        for row in rows
        if (why := placement.refused.get(row.source_key)) and why[0] == CONFLICT
        for group in row.copy_groups
    }
    for row in rows:
        if row.split is None and (group := next((group for group in row.copy_groups if group in refusals), None)):
            placement.refused.setdefault(row.source_key, refusals[group])


def _in_words(group: str) -> str:
    if group == SOURCE:
        return "this source"
    if group.startswith((SOURCE, PATH)):
        return "its file"
    return "a copy of it" if group.startswith(COPIES) else group.replace(":", " ", 1)
