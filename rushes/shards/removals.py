"""`removed.json`: the people and sources that no build in this folder may take again."""

from functools import cached_property
from typing import Self

from pydantic import ValidationError

from rushes.schemas.conventions import REMOVED_FILE
from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location
from rushes.schemas.section import Section
from rushes.shards.source_table import SourceRow
from rushes.storage import objects
from rushes.storage.work import WorkFolder


class Removal(Section):
    """What one `rushes remove` named, and what it came to."""

    asked: tuple[str, ...] = ()
    """The sources as they were named, so that the same command can be given again."""
    people: tuple[str, ...] = ()
    """In lower case."""
    recordings: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Of spans, each after its corpus and a slash."""
    file_keys: tuple[str, ...] = ()
    source_keys: tuple[str, ...] = ()
    appears_in: tuple[str, ...] = ()
    """Files and recordings that show the people among others. Only spans that name someone else are taken."""
    timings: tuple[str, ...] = ()
    """How the deleted clips moved, by which their copies are known. No picture can be made from it."""


class RemovalList(Section):
    removals: tuple[Removal, ...] = ()

    @classmethod
    def read(cls, root: Location) -> Self:
        content = objects.read_if_present(root / REMOVED_FILE)
        try:
            return cls() if content is None else cls.model_validate_json(content.decode("utf-8-sig"))
        except (ValidationError, UnicodeError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise DatasetError(
                f"{root / REMOVED_FILE} is damaged: {cause}. Restore it: without it, what was removed would come back."
            ) from None

    def write(self, work: WorkFolder) -> None:
        work.write(work.root.parent / REMOVED_FILE, self.model_dump_json(indent=1).encode() + b"\n")

    def adding(self, removal: Removal) -> Self:
        return self if removal in self.removals else type(self)(removals=(*self.removals, removal))

    def covers(self, row: SourceRow) -> bool:
        sets = self._sets
        return (
            row.source_key in sets["source_keys"]
            or f"{row.corpus}/{row.name}" in sets["names"]
            or row.file_key in sets["file_keys"]
            or row.recording in sets["recordings"]
            or row.person.casefold() in sets["people"]
            or (not row.person and not sets["appears_in"].isdisjoint((row.file_key, row.recording)))
        )

    @cached_property
    def timings(self) -> list[str]:
        return [timing for removal in self.removals for timing in removal.timings]

    @cached_property
    def _sets(self) -> dict[str, set[str]]:
        return {
            field: {name for removal in self.removals for name in getattr(removal, field) if name}
            for field in Removal.model_fields
        }
