"""Checked byte ranges of shards: read in place from a disk, or fetched ahead from a server."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from rushes.schemas.errors import DatasetError, RushesError
from rushes.schemas.location import Location
from rushes.storage.objects import read_range
from rushes.trainers.loader.range_cache import RangeCache

MAX_GAP_BYTES = 8192
"""Ranges this close, as across tar headers, share a request."""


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


class RangeReader:
    def __init__(self, cache: RangeCache | None = None) -> None:
        self._cache = cache

    @contextmanager
    def open(self, request: Request, fetched: Fetched | None = None) -> Iterator[OpenRequest]:
        if isinstance(request.shard, Path):
            try:
                file = request.shard.open("rb")
            except FileNotFoundError:
                raise DamageError("the shard is missing") from None
            with file:
                yield OpenRequest(request, file)
            return
        try:
            yield OpenRequest(request, self.fetch(request) if fetched is None else fetched)
        except DamageError:
            # Without a checksum, damage shows only now. It must not outlive the shard's repair.
            for span in request.spans if self._cache else ():
                assert self._cache
                self._cache.discard(_cache_name(request, span))
            raise

    def fetch(self, request: Request) -> Fetched:
        fetched: Fetched = {span: b"" for span in request.spans if not span.size}
        for span in request.spans:
            content = self._cache.get(_cache_name(request, span)) if self._cache else None
            if content is not None and request.is_intact(span, content):
                fetched[span] = content
        for run in _neighbours([span for span in request.spans if span not in fetched]):
            first = run[0].offset
            content = _download(request.shard, first, run[-1].offset + run[-1].size - first)
            for span in run:
                fetched[span] = content[span.offset - first : span.offset - first + span.size]
                request.check(span, fetched[span])
                if self._cache:
                    self._cache.put(_cache_name(request, span), fetched[span])
        return fetched


def _cache_name(request: Request, span: Span) -> str:
    return f"{request.shard_digest} {span.offset} {span.size}"


def _neighbours(spans: Sequence[Span]) -> list[list[Span]]:
    runs: list[list[Span]] = []
    for span in sorted(set(spans), key=lambda span: span.offset):
        if runs and span.offset - runs[-1][-1].offset - runs[-1][-1].size <= MAX_GAP_BYTES:
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _download(shard: Location, offset: int, size: int) -> bytes:
    try:
        return read_range(shard, offset, size)
    except FileNotFoundError:
        raise DamageError("the shard is missing") from None
    except OSError as error:  # An outage is not damage: another sample in its place would change the run.
        raise RushesError(f"{shard} cannot be read: {error}") from None
