"""A source, or the part of a long one that one worker cuts."""

from pydantic import Field

from rushes.schemas.records import Record
from rushes.schemas.sources import Source


class SourcePart(Record):
    source_key: str
    first_seam: int | None = None
    next_seam: int | None = None
    """Both in frames at 25 fps from the first frame shown. None is the source's own start or end."""
    share: float = 1
    """Of the source's length."""
    listed: Source | None = Field(default=None, exclude=True)
    """Not stored, since the file may have moved by the next run."""

    @classmethod
    def of(cls, record: "Source | SourcePart") -> "SourcePart":
        return record if isinstance(record, SourcePart) else cls(source_key=record.key, listed=record)

    @property
    def source(self) -> Source:
        assert self.listed
        return self.listed

    def identity(self) -> str:
        is_whole = self.first_seam is None and self.next_seam is None
        return self.source.identity() + ("" if is_whole else f"@{self.first_seam}-{self.next_seam}")

    def cost(self) -> float:
        return max(self.source.cost() * self.share, 1)
