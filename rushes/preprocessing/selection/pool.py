"""Every clip that a run made, as columns. Selection works on positions in it."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rushes.schemas.arrays import Bools, Floats, Ints
from rushes.schemas.conventions import FPS
from rushes.schemas.selection_config import CAPTION_AGREEMENT, DURATION
from rushes.schemas.sources import Source

NAMED_CLIPS = ("hdtf", "celebv-hq", "celebv-text")
"""Two files of one name in these corpora may be one clip, encoded twice. In a list they may be two cameras."""


@dataclass(frozen=True)
class Pool:
    sources: Sequence[Source]
    """Some may have given no clip."""
    keys: Sequence[str]
    """Sorted. All that follows has an entry for each."""
    source_numbers: Ints
    start_frames: Ints
    frames: Ints
    scores: Mapping[str, Floats]
    """NaN where a clip lacks one."""
    timings: Sequence[str]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def is_benchmark(self) -> Bools:
        return self.of_sources(source.labels.is_benchmark for source in self.sources)

    @cached_property
    def corpora(self) -> Ints:
        return self._numbered(source.labels.corpus for source in self.sources)

    @cached_property
    def people(self) -> Ints:
        """A recording stands in for a person whom no corpus names."""
        return self._numbered(
            source.labels.person or (source.labels.recording or source.file_key or source.key,)
            for source in self.sources
        )

    @cached_property
    def families(self) -> Ints:
        """What one corpus takes from one recording, such as its cameras, is never a copy of itself."""
        seen: Counter[tuple[str, str, float | None]] = Counter()

        def family_of(source: Source) -> Hashable:
            labels = source.labels
            seen[piece := (labels.corpus, labels.name, source.reading.start_s)] += 1
            encoding = seen[piece] if labels.corpus in NAMED_CLIPS else 1
            return labels.corpus, labels.recording or source.key, encoding

        return self._numbered(map(family_of, self.sources))

    def position_of(self, key: str) -> int:
        return bisect_left(self.keys, key)

    def source_of(self, position: int) -> Source:
        return self.sources[int(self.source_numbers[position])]

    def of_sources(self, flags: Iterable[bool]) -> Bools:
        """From a flag for each source to one for each clip."""
        return np.fromiter(flags, bool)[self.source_numbers]

    def score(self, name: str) -> Floats:
        return self.frames / FPS if name == DURATION else self.scores.get(name, np.full(len(self), np.nan))

    def late_scores(self, position: int) -> dict[str, float]:
        """Those that are measured once the pool is whole, and so are not in the clip's own record."""
        cosine = float(self.scores[CAPTION_AGREEMENT][position]) if CAPTION_AGREEMENT in self.scores else math.nan
        return {} if math.isnan(cosine) else {CAPTION_AGREEMENT: cosine}

    def span_s(self, position: int) -> tuple[float, float]:
        start = int(self.start_frames[position])
        return start / FPS, (start + int(self.frames[position])) / FPS

    def _numbered(self, of_each_source: Iterable[Hashable]) -> Ints:
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(x, len(numbers)) for x in of_each_source], np.int64)[self.source_numbers]
