"""The tables that lie beside the index, but are not part of its commit."""

from collections.abc import Iterable, Set

import pyarrow as pa
import pyarrow.compute as pc

from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location
from rushes.shards.dataset import checked_table
from rushes.shards.rows import is_among, parquet_bytes
from rushes.storage import objects
from rushes.storage.work import WorkFolder


def read_side_table(path: Location, columns: list[str] | None = None) -> pa.Table | None:
    if (content := objects.read_if_present(path)) is None:
        return None
    try:
        table = checked_table(content)
        return table.select(columns) if columns else table
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise DatasetError(f"{path} is damaged: {error}. Restore it, or move it away to have it made again.") from None


def write_side_table(work: WorkFolder, name: str, table: pa.Table) -> None:
    work.write(work.root.parent / name, parquet_bytes(table))


def drop_side_rows(work: WorkFolder, name: str, source_keys: Set[str]) -> None:
    if (table := read_side_table(work.root.parent / name)) is not None:
        write_side_table(work, name, without_rows(table, "source_key", source_keys))


def without_rows(table: pa.Table, column: str, texts: Iterable[str]) -> pa.Table:
    return table.filter(pc.invert(is_among(table[column], texts)))
