"""`sources.parquet`: every source that a folder's builds have seen, with its labels and split. It outlives `work/`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self

from rushes.schemas.conventions import SOURCES_FILE
from rushes.schemas.location import Location
from rushes.schemas.sources import Source
from rushes.schemas.tables import sources_schema
from rushes.shards.rows import table_of
from rushes.shards.samples import path_text
from rushes.shards.side_tables import read_side_table, write_side_table
from rushes.storage.work import WorkFolder

if TYPE_CHECKING:
    from rushes.shards.dataset import Dataset


class SourceRow(NamedTuple):
    source_key: str
    file_key: str
    source: str
    corpus: str = ""
    name: str = ""
    person: str = ""
    recording: str = ""
    split: str | None = None
    """None until it has given a clip."""
    copy_groups: tuple[str, ...] = ()
    """Sources that share one of these share footage."""

    @classmethod
    def of(cls, source: Source) -> Self:
        labels = source.labels
        names = (labels.corpus, labels.name, labels.person, labels.recording)
        return cls(source.key, source.file_key or source.key, path_text(source.path), *names)


def read_sources(root: Location, dataset: "Dataset | None") -> dict[str, SourceRow]:
    """By key. The index speaks for the sources that the table lacks, as in a dataset from before there was one."""
    rows = {}
    if (table := read_side_table(root / SOURCES_FILE, list(SourceRow._fields))) is not None:
        for *fields, copy_groups in zip(*(column.to_pylist() for column in table.columns), strict=True):
            rows[fields[0]] = SourceRow._make((*fields, tuple(copy_groups)))
    if dataset is not None:
        names = [name for name in SourceRow._fields if name in dataset.index.column_names]
        for position, key in enumerate(dataset.index["source_key"].to_pylist()):
            if key not in rows:
                rows[key] = SourceRow(file_key=key, **{name: dataset.index[name][position].as_py() for name in names})
    return rows


def write_sources(work: WorkFolder, rows: Iterable[SourceRow]) -> None:
    write_side_table(work, SOURCES_FILE, table_of((row._asdict() for row in sorted(rows)), sources_schema()))
