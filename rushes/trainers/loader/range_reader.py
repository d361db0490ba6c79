"""Reading shards in place from a disk, or fetching their ranges from a server."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from rushes.schemas.conventions import INDEX_FILE
from rushes.schemas.errors import RushesError
from rushes.schemas.location import Location
from rushes.storage import objects
from rushes.storage.cache import cache_folder
from rushes.trainers.loader.range_cache import RangeCache
from rushes.trainers.loader.ranges import DamageError, Fetched, OpenRequest, Request, Span

MAX_GAP_BYTES = 8192
"""Ranges this close, as across tar headers, share a request."""
_ONE_SHARD_AT_A_TIME = threading.Lock()


class RangeReader:
    def __init__(self, cache: RangeCache | None = None, whole_shards: bool = False) -> None:
        """With `whole_shards`, those are what the cache keeps."""
        self._range_cache = None if whole_shards else cache
        self._shard_cache = cache if whole_shards else None

    @classmethod
    def of_dataset(cls, root: Location, cache_gb: float) -> Self:
        cache = RangeCache(cache_folder() / "ranges", int(cache_gb * 1e9)) if cache_gb else None
        if whole_shards := _ignores_ranges(root):
            logging.getLogger("rushes").warning(
                "%s ignores Range requests, so whole shards are fetched. That is slow unless cache_gb holds them all.",
                root,
            )
        return cls(cache, whole_shards)

    @contextmanager
    def open(self, request: Request, fetched: Fetched | None = None) -> Iterator[OpenRequest]:
        if isinstance(request.shard, Path):
            try:
                file = request.shard.open("rb")
            except FileNotFoundError:
                raise DamageError("the shard is missing") from None
            with file:
                yield OpenRequest(request, file)
        else:
            with self._forgetting_damage(request):
                yield OpenRequest(request, self.fetch(request) if fetched is None else fetched)

    def fetch(self, request: Request) -> Fetched:
        with suppress(DamageError):  # The fault may have lain in the transfer, or in a cached shard.
            return self._fetch_once(request)
        return self._fetch_once(request)

    def _fetch_once(self, request: Request) -> Fetched:
        cache, fetched = self._range_cache, {span: b"" for span in request.spans if not span.size}
        for span in request.spans:
            content = cache.get(_cache_name(request, span)) if cache else None
            if content is not None and request.is_intact(span, content):
                fetched[span] = content
        for run in _neighbours([span for span in request.spans if span not in fetched]):
            first = run[0].offset
            content = self._download(request, first, run[-1].offset + run[-1].size - first)
            for span in run:
                fetched[span] = content[span.offset - first : span.offset - first + span.size]
                with self._forgetting_damage(request):
                    request.check(span, fetched[span])
                if cache:
                    cache.put(_cache_name(request, span), fetched[span])
        return fetched

    def _download(self, request: Request, offset: int, size: int) -> bytes:
        try:
            if (cache := self._shard_cache) is None:
                return objects.read_range(request.shard, offset, size)
            with _ONE_SHARD_AT_A_TIME:
                if (content := cache.get(request.shard_digest, offset, size)) is None:
                    cache.put(request.shard_digest, shard := objects.read_bytes(request.shard))
                    content = shard[offset : offset + size]
                return content
        except FileNotFoundError:
            raise DamageError("the shard is missing") from None
        except OSError as error:  # An outage is not damage: another sample in its place would change the run.
            raise RushesError(f"{request.shard} cannot be read: {error}") from None

    @contextmanager
    def _forgetting_damage(self, request: Request) -> Iterator[None]:
        """Damaged bytes must not outlive their shard's repair."""
        try:
            yield
        except DamageError:
            if cache := self._range_cache or self._shard_cache:
                for name in (request.shard_digest, *(_cache_name(request, span) for span in request.spans)):
                    cache.discard(name)
            raise


def _ignores_ranges(root: Location) -> bool:
    """As `python -m http.server` does."""
    if not isinstance(root, Path) and root.protocol in ("http", "https"):
        with suppress(Exception):  # A server that fails here is asked again, patiently, for the shards.
            return len(root.fs.cat_file((root / INDEX_FILE).path, start=0, end=1)) > 1
    return False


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
