"""Checked byte ranges of shards: what an item asks for, and how it reads them."""

from collections.abc import Callable, Sequence
from io import BufferedReader
from typing import Any, NamedTuple

from numpy.typing import NDArray

from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location


class DamageError(DatasetError):
    """The fault lies in a sample's stored bytes, so other samples may well be sound."""


class Span(NamedTuple):
    name: str
    offset: int
    size: int
    checksum: int | None


class Request(NamedTuple):
    """All that one item needs, which is always in one shard."""

    shard: Location
    shard_digest: str
    spans: Sequence[Span]
    checksum_of: Callable[[bytes | memoryview], int]

    def is_intact(self, span: Span, content: bytes | memoryview) -> bool:
        return len(content) == span.size and span.checksum in (None, self.checksum_of(content))

    def check(self, span: Span, content: bytes | memoryview) -> None:
        if not self.is_intact(span, content):
            raise DamageError(f"{span.name} {'is cut short' if len(content) < span.size else 'fails its checksum'}")


Fetched = dict[Span, bytes]


class OpenRequest:
    def __init__(self, request: Request, content: BufferedReader | Fetched) -> None:
        self._request, self._content = request, content

    def read(self, span: Span) -> bytes:
        if isinstance(self._content, dict):
            return self._content[span]
        self._content.seek(span.offset)
        content = self._content.read(span.size)
        self._request.check(span, content)
        return content

    def read_into(self, span: Span, out: NDArray[Any]) -> NDArray[Any]:
        """`out` must be contiguous, and of the span's size."""
        view = out.data.cast("B")
        if isinstance(self._content, dict):
            view[:] = self._content[span]
        else:
            self._content.seek(span.offset)
            self._request.check(span, view[: self._content.readinto(view)])
        return out
