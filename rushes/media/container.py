"""Opening a file that may be anything."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import av
from av.container import InputContainer

# Playlists and concat scripts are left out: they make FFmpeg open other files and URLs.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,gif,yuv4mpegpipe,ivf,nut,dv,rm,h264,hevc,m4v,"
    "mp3,wav,flac,aac"
)


class BadVideoError(Exception):
    """The fault lies in the file, so trying again would not help."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Python does the reading, so that a failing disk raises its own OSError and is not taken for bad data."""
    with path.open("rb") as file:
        if not file.peek(1):
            raise BadVideoError("empty", "the file has no bytes")
        try:
            container = av.open(
                _ForgivingSeek(file), "r", container_options={"format_whitelist": CONTAINERS}, metadata_errors="ignore"
            )
        except MemoryError:
            raise
        except av.FFmpegError as error:
            file.seek(4)
            if file.read(4) == b"ftyp":
                raise BadVideoError(
                    "truncated", "an MP4 or MOV file whose index is missing or damaged, as after a broken download"
                ) from None
            raise BadVideoError("unreadable", f"not a video in a known format ({error.strerror})") from None
        with container:
            yield container


@contextmanager
def ignoring_bad_data() -> Iterator[None]:
    """Swallow FFmpeg's complaints about the data, but not a lack of memory."""
    try:
        yield
    except MemoryError:
        raise
    except av.FFmpegError:
        pass


class _ForgivingSeek:
    """A file whose seek to an impossible place, which damaged data asks for, fails as FFmpeg expects."""

    def __init__(self, file: BufferedReader) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return -1
