"""A clip that has no track. A fault of the machine or of the set-up is a SetupError instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile
from zlib import error as ZlibError

PASSING_REASONS = ("crashed", "timed_out", "no_track", "bad_track")
"""These say nothing certain about the clip itself, so the next run tries it again."""


class TrackFailure(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


@contextmanager
def blaming(file: object) -> Iterator[None]:
    """Whatever is wrong with a file's contents costs the clips that need it, and no more."""
    try:
        yield
    except KeyError as error:
        raise TrackFailure("bad_track", f"{file}: {error.args[0]}") from None
    except (ValueError, TypeError, IndexError, EOFError, BadZipFile, ZlibError) as error:
        raise TrackFailure("bad_track", f"{file}: {error}") from None
