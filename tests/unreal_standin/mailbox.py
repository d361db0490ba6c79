"""The host's side of the mailbox, at its simplest, for driving the scripts without the rest of `rushes`."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

SERVE = Path(__file__).parents[2] / "rushes/ue5_scripts/serve.py"


class EditorDied(Exception):
    pass


class Mailbox:
    def __init__(self, folder, process):
        self.folder, self.process, self.count = folder, process, 0

    def post(self, kind, **fields):
        self.count += 1
        draft = self.folder / "draft"
        draft.write_text(json.dumps({"kind": kind, **fields}))
        draft.replace(self.folder / f"job-{self.count:06d}.json")

    def result(self, timeout_s=300):
        path, deadline = self.folder / f"result-{self.count:06d}.json", time.monotonic() + timeout_s
        while not path.exists():
            if self.process.poll() is not None and not path.exists():
                raise EditorDied(self.process.returncode)
            if time.monotonic() > deadline:
                raise TimeoutError(path)
            time.sleep(0.005)
        return json.loads(path.read_text())

    def attempt(self, kind, **fields):
        self.post(kind, **fields)
        return self.result()

    def ask(self, kind, **fields):
        result = self.attempt(kind, **fields)
        assert result["ok"], result["traceback"]
        return result


@contextmanager
def serving(standin):
    """A headless editor that runs our job server."""
    folder = Path(tempfile.mkdtemp(prefix="mail box ", dir=standin.root))
    command = [standin.editor, standin.project, f"-ExecutePythonScript={SERVE}", "-unattended", "-RenderOffscreen"]
    process = subprocess.Popen(command, env=os.environ | {"RUSHES_MAILBOX": str(folder)})
    try:
        yield Mailbox(folder, process)
    finally:
        process.kill()
        process.wait()
