"""Beam logs the options that it does not know, and its errors quote those that it does. Any may hold a secret."""

import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

SHOWN_FLAGS = ("--runner", "--project", "--region", "--job_name")
"""Their values are in the address of a job's page."""
IDLE_WARNINGS = ("apitools not found", "direct_num_workers is not equal to 1")
"""Nothing here uses BigQuery. And workers are processes, so Beam's threads do run side by side."""
_PIECE = re.compile(r"""[^\s"'=,:@&?{}\[\]\\]{4,}""")
"""A value may be JSON, a URL or a list of settings, and be quoted in part."""


class Hider:
    def __init__(self, flags: Sequence[str]) -> None:
        pieces: set[str] = set()
        flag = ""
        for word in flags:
            flag, _, value = word.partition("=") if word.startswith("--") else (flag, "", word)
            if flag not in SHOWN_FLAGS:
                pieces.update(_PIECE.findall(value))
        self._pieces = sorted(pieces, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for piece in self._pieces:
            text = text.replace(piece, "***")
        return text


@contextmanager
def logging_for_beam(hide: Hider, is_stopping: Callable[[], bool]) -> Iterator[None]:
    """Unless the root logger has a handler, Beam gives it one for good, which would repeat all our messages."""
    make_record = logging.getLogRecordFactory()

    def make_hidden_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*arguments, **options)
        if record.name != "rushes":
            record.msg, record.args = hide(record.getMessage()), None
            if record.exc_info:
                record.exc_text = hide("".join(traceback.format_exception(*record.exc_info)).rstrip())
        return record

    def is_worth_showing(record: logging.LogRecord) -> bool:
        if record.name == "rushes":
            return not logging.getLogger("rushes").handlers
        return not is_stopping() and not any(words in record.getMessage() for words in IDLE_WARNINGS)

    root, handler = logging.getLogger(), logging.StreamHandler()
    handler.addFilter(is_worth_showing)
    if not root.handlers:
        root.addHandler(handler)
    logging.setLogRecordFactory(make_hidden_record)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make_record)
        root.removeHandler(handler)
