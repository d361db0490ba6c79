"""Who made the assets, and on what terms, as far as the folder says."""

import csv
import io
import posixpath
import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from rushes.rendering.assets.faults import AssetError, reading_asset
from rushes.rendering.assets.folder import AssetFolder
from rushes.rendering.assets.gltf_schema import Asset

MAX_NOTICE_BYTES = 2**18
MAX_TABLE_BYTES = 2**24
MAX_FIELD_CHARACTERS = 2000
NOTICE_NAME = re.compile(
    r"([^.]*[-_ ])?((un)?licen[cs]es?|copying|copyright|credits?|attributions?|authors|notices?|sources)"
    r"([-_ ].*)?(\.(txt|md|rst|tsv|csv))?",
    re.IGNORECASE,
)
CREDIT_FIELD = re.compile(
    "author|artist|creator|licen[cs]e|copyright|credit|attribution|source|title|url|link|repo|commit|^path$",
    re.IGNORECASE,
)
TABLE_DELIMITERS = {".tsv": "\t", ".csv": ","}
TEXT_SUFFIXES = ("", ".txt", ".md", ".rst", *TABLE_DELIMITERS)

Credit = dict[str, Any]


def embedded_credit(asset: Asset) -> dict[str, str]:
    extras = asset.extras if isinstance(asset.extras, dict) else {"credit": asset.extras}
    return _credit_fields({**extras, "copyright": asset.copyright or extras.get("copyright")})


class Notices:
    """Licence files and tables of sources. Each speaks for its own folder and those below, and is read on demand."""

    def __init__(self, folder: AssetFolder, names: list[str]) -> None:
        self._folder = folder
        self._by_parent: dict[PurePosixPath, list[str]] = defaultdict(list)
        for path in map(PurePosixPath, names):
            has_suffix = re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]*", path.suffix)  # Not so in LICENSE-CC0-1.0.
            if NOTICE_NAME.fullmatch(path.name) and (path.suffix.lower() in TEXT_SUFFIXES or not has_suffix):
                self._by_parent[path.parent].append(str(path))
        self._texts: dict[str, str] = {}
        self._tables: dict[str, dict[str, dict[str, str]]] = {}
        self._tried: set[str] = set()
        self._places = {*names, *(str(parent) for name in names for parent in PurePosixPath(name).parents)}
        self.problems: list[str] = []

    def credit(self, name: str, kind: str, embedded: dict[str, str]) -> Credit:
        """The nearest notices come first."""
        places = [str(place) for place in (name, *PurePosixPath(name).parents)]
        notices = [notice for parent in PurePosixPath(name).parents for notice in self._by_parent.get(parent, [])]
        for notice in notices:
            self._read(notice)
        listed = []
        for notice in notices:
            rows = self._tables.get(notice, {})
            if (row := next((rows[place] for place in places if place in rows), None)) is not None:
                listed.append({**row, "table": notice})
        details = {"embedded": embedded, "listed": listed, "notices": [text for text in notices if text in self._texts]}
        return {"file": name, "kind": kind, **{key: value for key, value in details.items() if value}}

    def texts(self) -> list[Credit]:
        """Of the notices that `credit` has named."""
        return [{"file": name, "kind": "notice", "text": text} for name, text in sorted(self._texts.items())]

    def _read(self, name: str) -> None:
        if name in self._tried:
            return
        self._tried.add(name)
        delimiter = TABLE_DELIMITERS.get(PurePosixPath(name).suffix.lower())
        try:
            with reading_asset():
                path = self._folder.path(name, MAX_TABLE_BYTES if delimiter else MAX_NOTICE_BYTES)
                try:
                    text = path.read_text(encoding="utf-8-sig")
                except UnicodeDecodeError:  # What Windows editors write otherwise.
                    is_wide = path.read_bytes().startswith((b"\xff\xfe", b"\xfe\xff"))
                    text = path.read_text(encoding="utf-16" if is_wide else "cp1252", errors="replace")
                if delimiter and (rows := self._rows(name, text, delimiter)):
                    self._tables[name] = rows
                else:
                    self._folder.path(name, MAX_NOTICE_BYTES)
                    self._texts[name] = text.strip()
        except (AssetError, csv.Error) as error:
            self.problems.append(f"{name}: {error}")

    def _rows(self, name: str, text: str, delimiter: str) -> dict[str, dict[str, str]]:
        """By the file or folder in the first column. Empty if that column names none, so that the text is kept."""
        quote = None if delimiter == "\t" else '"'
        lines = [line for line in csv.reader(io.StringIO(text), delimiter=delimiter, quotechar=quote) if line]
        rows = {}
        for first, *cells in lines[1:]:
            place = posixpath.normpath(posixpath.join(posixpath.dirname(name), first.strip().replace("\\", "/")))
            if first.strip():
                rows[place] = _credit_fields(dict(zip(lines[0][1:], cells, strict=False)))
        return rows if any(fields for place, fields in rows.items() if place in self._places) else {}


def _credit_fields(fields: dict[str, Any]) -> dict[str, str]:
    texts = {key.strip(): str(value).strip() for key, value in fields.items() if value and CREDIT_FIELD.search(key)}
    return {key: text[:MAX_FIELD_CHARACTERS] for key, text in texts.items() if text}
