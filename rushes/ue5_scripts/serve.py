"""The file that the editor runs. It starts the job server and returns at once.

A headless editor runs it with -ExecutePythonScript, and finds its mailbox in RUSHES_MAILBOX. In an open editor, the
one argument is the mailbox's path as hexadecimal UTF-8, which no quoting can spoil.
"""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

PACKAGE = "rushes_ue5_scripts"
"""This folder is imported under a name of its own: the rest of `rushes` does not run on the editor's Python."""


def start(mailbox: str, is_headless: bool) -> None:
    """Serve `mailbox` in place of any earlier one, which may be another version's."""
    earlier = sys.modules.get(f"{PACKAGE}.server")
    if earlier is not None:
        earlier.make_way()
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    spec = importlib.util.spec_from_file_location(PACKAGE, Path(__file__).with_name("__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{PACKAGE}.server").serve(Path(mailbox), is_headless)


if __name__ == "__main__":
    if len(sys.argv) > 1 and sys.argv[1]:
        start(bytes.fromhex(sys.argv[1]).decode("utf-8"), is_headless=False)
    else:
        start(os.environ["RUSHES_MAILBOX"], is_headless=True)
