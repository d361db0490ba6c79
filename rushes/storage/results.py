"""The files in which finished tasks leave their results: JSON objects with one task on each line.

A stage has a folder for each set of settings, `NAME/DIGEST`. Results lie directly in it, and their files below it.
Of two results for one task, the one in the file whose name sorts later counts.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from rushes.storage import objects
from rushes.storage.work import WorkFolder

MERGED_PREFIX = "merged-"
FILES_READ_AT_ONCE = 256


def stage_folders(work: WorkFolder) -> list[str]:
    names = [name for name in objects.names_in(work.root) if "." not in name]
    digests = objects.side_by_side(lambda name: objects.names_in(work.root / name), names)
    return [
        f"{name}/{digest}"
        for name, found in zip(names, digests, strict=True)
        for digest in found
        if re.fullmatch(r"[0-9a-f]{16}", digest)
    ]


def result_files(work: WorkFolder, folder: str) -> list[str]:
    return [name for name in objects.names_in(work.root / folder) if name.endswith(".json")]


def unmerged_files(work: WorkFolder, folder: str) -> list[str]:
    """What has been finished since the last commit."""
    return [name for name in result_files(work, folder) if not name.startswith(MERGED_PREFIX)]


def read_results(work: WorkFolder, folder: str, names: list[str]) -> dict[str, bytes]:
    """As JSON text, which takes a fifth of the memory."""
    results: dict[str, bytes] = {}
    for start in range(0, len(names), FILES_READ_AT_ONCE):
        places = [work.root / folder / name for name in names[start : start + FILES_READ_AT_ONCE]]
        for content in objects.side_by_side(objects.read_if_present, places):
            results.update(_entries(content or b""))
    return results


def write_results(work: WorkFolder, folder: str, results: Mapping[str, bytes], prefix: str = "task-") -> None:
    name = f"{prefix}{time.time_ns():016x}-{min(results)[:12]}.json"
    with work.writing(work.root / folder / name) as path, path.open("wb") as file:
        for index, (key, text) in enumerate(results.items()):
            file.write(b'%b\n"%b":%b' % (b"," if index else b"{", key.encode(), text))
        file.write(b"\n}\n")


def replace_results(work: WorkFolder, folder: str, names: list[str], results: Mapping[str, bytes]) -> None:
    """The files of those names give way to one."""
    if results:
        write_results(work, folder, results, MERGED_PREFIX)
    objects.delete(*(work.root / folder / name for name in names))


def merge_results(work: WorkFolder) -> None:
    """So that the next run opens a few files, and not one for each task."""
    for folder in stage_folders(work):
        if names := unmerged_files(work, folder):
            replace_results(work, folder, names, read_results(work, folder, names))


def _entries(content: bytes) -> Iterator[tuple[str, bytes]]:
    if content.startswith(b"{\n"):
        for line in re.finditer(rb'^"(\w+)":(.*\]),?$', content, re.MULTILINE):
            yield line[1].decode(), line[2]
    else:
        with suppress(ValueError, AttributeError):  # An unreadable result is simply made again.
            yield from ((key, json.dumps(entry).encode()) for key, entry in json.loads(content).items())
