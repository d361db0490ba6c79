"""Small pieces of what commands print."""

from collections.abc import Sequence

MAX_LISTED = 20


def duration_text(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def printable(name: str) -> str:
    """A file name must not be able to send commands to the terminal."""
    return name if name.isprintable() else ascii(name)


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names on the left, and figures aligned on the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows]


def first_of(lines: list[str], noun: str) -> list[str]:
    more = len(lines) - MAX_LISTED
    return [*lines[:MAX_LISTED], f"  and {more} more {noun}"] if more > 0 else lines
