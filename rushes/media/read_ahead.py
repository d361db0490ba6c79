"""Decoding on a second thread, but only while a core would otherwise stand idle."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T], depth: Callable[[], int]) -> Generator[T, None, None]:
    """The same items, none of which may be None, with `depth()` of them being fetched in the background."""
    ahead: deque[Future[T | None]] = deque()
    with ThreadPoolExecutor(1) as helper:
        while True:
            ahead.extend(helper.submit(next, items, None) for _ in range(depth() - len(ahead)))
            item = ahead.popleft().result() if ahead else next(items, None)
            if item is None:
                return
            yield item
