"""What has been learnt about assets, kept in the user's cache so that a folder opens quickly the next time."""

from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError

from rushes.schemas.section import Section
from rushes.storage.cache import cache_folder
from rushes.storage.files import atomic_path, digest_of

VERSION = 4
"""Raise it when the same files would give another catalogue or other pictures."""

Record = TypeVar("Record", bound=Section)


class Memo:
    def __init__(self, *key: object) -> None:
        self._path = cache_folder() / "assets" / f"{digest_of(VERSION, *key)}.json"

    def recall(self, kind: type[Record]) -> Record | None:
        try:
            return kind.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return None

    def keep(self, record: Record) -> Record:
        with suppress(OSError), atomic_path(self._path) as partial:  # A read-only cache costs only time.
            partial.write_text(record.model_dump_json(), encoding="utf-8")
        return record
