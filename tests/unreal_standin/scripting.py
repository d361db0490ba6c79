"""The three ways in which the engine runs Python. Each returns (success, result text)."""

import re
import shlex
import sys
from pathlib import Path

from .engine import engine

CONSOLE = {"__name__": "__main__"}


def run_file(command):
    """Anything up to a `.py` that ends a word is a file's path, even in the middle of source text."""
    found = re.match(r'\s*(?:"([^"]*\.py)"|(.*?\.py))(?:\s+(.*))?$', command, re.DOTALL)
    if not found:
        return _run(command, "<string>", "exec", CONSOLE)
    path = found[1] or found[2]
    try:
        source = Path(path).read_text(encoding="utf-8-sig")
    except OSError:
        message = f"Could not load Python file '{path}' (resolved from '{command}')"
        engine.log("LogPython", message, "Error")
        return False, message
    # The script's folder is not put on sys.path.
    sys.argv[:] = [path, *shlex.split(found[3] or "")]
    try:
        return _run(source, path, "exec", {"__name__": "__main__", "__file__": path})
    finally:
        sys.argv[:] = [""]


def run_statement(command):
    return _run(command, "<string>", "single", CONSOLE)


def evaluate_statement(command):
    return _run(command, "<string>", "eval", CONSOLE)


def _run(source, name, mode, scope):
    try:
        return True, repr(eval(compile(source, name, mode), scope))
    except SystemExit:
        return True, "None"
    except Exception:
        return False, engine.log_python_error()
