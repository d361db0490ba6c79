"""The rows of a CSV, JSONL, Parquet or plain text list, under the column names that we know."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from rushes.preprocessing.corpora.tree import SUFFIXES, read_annotation, read_text

LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet")
COLUMNS = {
    "path": ("video", "file", "video_path", "file_path", "filepath", "file_name", "filename", "source"),
    "start_s": ("start", "start_sec", "start_seconds", "start_time"),
    "end_s": ("end", "end_sec", "end_seconds", "end_time"),
    "duration_s": ("duration",),
    "caption": ("text", "prompt"),
    "person": ("person_id", "speaker", "speaker_id", "identity", "subject", "subject_id"),
    "recording": ("recording_id",),
    "corpus": ("dataset",),
    "split": (),
    "frame_rate": ("fps",),
}
"""Each with its other names. Of two that a list has, the earlier is read."""
_TELLING_WORDS = {
    "start_s": {"start", "begin", "from"},
    "end_s": {"end", "stop", "to"},
    "person": {"person", "speaker"},
}
_KNOWN = {name: column for column, others in COLUMNS.items() for name in (column, *others)}
_BLANKS = (None, "", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")
"""As R, pandas, spreadsheets and databases write a missing value."""
_INDEX_COLUMN = re.compile(r"|unnamed_\d+|index_level_\d+")

Row = dict[str, Any]


class Columns:
    """Maps a list's own names to ours. Raises on one that was probably meant to be read."""

    def __init__(self, ignored: Collection[str]) -> None:
        self.unread: dict[str, None] = {}
        self._ignored = {_plain(name) for name in ignored}
        self._mappings: dict[tuple[str, ...], dict[str, str]] = {}

    def row_of(self, record: dict[str, Any]) -> Row:
        """Without its empty cells."""
        cells = ((column, record[name]) for column, name in self.mapping(tuple(record)).items())
        cells = ((column, cell.strip() if isinstance(cell, str) else cell) for column, cell in cells)
        return {column: cell for column, cell in cells if cell not in _BLANKS and cell == cell}

    def mapping(self, names: tuple[str, ...]) -> dict[str, str]:
        if names not in self._mappings:
            self._mappings[names] = self._settle(names)
        return self._mappings[names]

    def _settle(self, names: tuple[str, ...]) -> dict[str, str]:
        given: dict[str, str] = {}
        for name in names:
            plain = _plain(name)
            if plain in given and plain in _KNOWN:
                raise ValueError(f"it has the column {name!r} twice")
            if plain not in self._ignored and not _INDEX_COLUMN.fullmatch(plain):
                given[plain] = name
        mapping = {column: given[name] for name, column in reversed(_KNOWN.items()) if name in given}
        for plain, name in given.items():
            if name in mapping.values():
                continue
            meant = [
                _KNOWN[match]
                for match in get_close_matches(plain, _KNOWN, n=1, cutoff=0.75 if len(plain) > 3 else 0.66)
            ]
            meant += [column for column, words in _TELLING_WORDS.items() if words & {*plain.split("_")}]
            if absent := [column for column in meant if column not in mapping]:
                raise ValueError(
                    f"there is no column {name!r}. Did you mean {absent[0]}? "
                    f"If not, --set corpus.ignore_columns={plain} leaves it unread"
                )
            self.unread[name] = None
        return mapping


def _plain(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def rows_of(path: str, columns: Columns) -> Iterator[tuple[str, Row | ValueError]]:
    """Each row's place, and the row or what is wrong with it. Raises ValueError for a fault of the whole file."""
    suffix = path.rpartition(".")[2].lower()
    if suffix == "parquet":
        return _parquet_rows(path, columns)
    text = read_text(path)
    return _json_rows(text, columns) if "json" in suffix else _table_rows(text, columns, is_plain=suffix == "txt")


def _parquet_rows(path: str, columns: Columns) -> Iterator[tuple[str, Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(read_annotation(path)))
        table = file.read(list(_with_path(columns, tuple(file.schema_arrow.names)).values()))
    except pa.ArrowException as error:
        raise ValueError(f"it cannot be read as Parquet: {error}") from None
    return ((f"row {number}", columns.row_of(record)) for number, record in enumerate(table.to_pylist(), 1))


def _json_rows(text: str, columns: Columns) -> Iterator[tuple[str, Row | ValueError]]:
    def row_of(record: Any) -> Row | ValueError:
        record = {"path": record} if isinstance(record, str) else record
        return columns.row_of(record) if isinstance(record, dict) else ValueError("it is not a JSON object")

    if text.lstrip().startswith("["):
        yield from ((f"row {number}", row_of(record)) for number, record in enumerate(json.loads(text), 1))
        return
    if re.match(r"\s*\{\s*\n", text):
        raise ValueError("it is an object over several lines. A list is an array, or has an object on each line")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError as error:
                yield f"line {number}", ValueError(f"it is not JSON: {error}")
            else:
                yield f"line {number}", row_of(record)


def _table_rows(text: str, columns: Columns, is_plain: bool) -> Iterator[tuple[str, Row | ValueError]]:
    lines = list(io.StringIO(text, newline=""))
    # Spreadsheets may put blank rows, or their separator, above the header.
    top = next((at for at, line in enumerate(lines) if not re.fullmatch(r'[\s,;|"]*|sep=.\s*', line)), len(lines))
    first = "".join(lines[top : top + 1]).strip()
    separator = max(",;\t|", key=first.count)
    if first.strip('"').lower().endswith(SUFFIXES) or (is_plain and "/" in first):
        paths = ((number, line.strip().strip('"')) for number, line in enumerate(lines, 1))
        yield from ((f"line {number}", {"path": path}) for number, path in paths if path)
        return
    reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True, strict=True)
    number = top
    try:
        header = tuple(next(reader, ()))
        mapping, number = _with_path(columns, header), top + reader.line_num
        for cells in reader:
            place, number = f"line {number + 1}", top + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                yield place, ValueError(f"it has more cells than the header; put text with {separator!r} in quotes")
            elif any(cell.strip() for cell in cells):
                row = columns.row_of(dict(zip(header, [*cells, *[""] * len(header)], strict=False)))
                yield place, row if separator == ";" else _unless_ambiguous(row, mapping)
    except csv.Error as error:
        raise ValueError(f"line {number + 1}: {error}; look for a quote that is not closed or not doubled") from None


def _unless_ambiguous(row: Row, mapping: dict[str, str]) -> Row | ValueError:
    """Only a list with semicolons is sure to mean a decimal comma."""
    for column in ("start_s", "end_s", "duration_s"):
        if column in row and re.fullmatch(r"[1-9]\d{0,2},\d{3}", row[column]):
            return ValueError(f"the comma in {mapping[column]} {row[column]} may mark decimals or thousands")
    return row


def _with_path(columns: Columns, names: tuple[str, ...]) -> dict[str, str]:
    mapping = columns.mapping(names)
    if "path" not in mapping:
        raise ValueError(f"its header must name a `path` column, and has {', '.join(map(repr, names[:10])) or 'none'}")
    return mapping
