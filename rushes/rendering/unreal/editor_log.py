"""The lines of an editor's log that say what went wrong."""

import re
from collections.abc import Iterable
from pathlib import Path

TAIL_BYTES = 400_000
MAX_LINE_CHARACTERS = 300
FATAL_LINES, ERROR_LINES, LAST_LINES = 6, 4, 3
_FATAL = re.compile(
    r"fatal error|critical error|assertion failed|unhandled exception|signal \d+ caught|out of (video )?memory"
    r"|gpu crash|device[ _](lost|removed)",
    re.IGNORECASE,
)
_ERROR = re.compile(r"\berror\b", re.IGNORECASE)
_STAMP = re.compile(r"^\[[\d.:-]+\]\[ *\d+\]")


def log_excerpt(logs: Iterable[Path]) -> str:
    """The first fatal lines, since a call stack follows them, then the last errors and each log's last lines."""
    tails = [_tail(log) for log in logs]
    lines = list(dict.fromkeys(line for tail in tails for line in tail))
    chosen = {
        *[line for line in lines if _FATAL.search(line)][:FATAL_LINES],
        *[line for line in lines if _ERROR.search(line) and "[Callstack]" not in line][-ERROR_LINES:],
        *(line for tail in tails for line in tail[-LAST_LINES:]),
    }
    return "\n".join(line for line in lines if line in chosen)


def _tail(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - TAIL_BYTES, 0))
            text = file.read(TAIL_BYTES).decode("utf-8-sig", errors="replace")
    except OSError:
        return []
    lines = (_STAMP.sub("", line)[:MAX_LINE_CHARACTERS] for line in text.splitlines())
    return [shown for line in lines if (shown := "".join(filter(str.isprintable, line)).strip())]
