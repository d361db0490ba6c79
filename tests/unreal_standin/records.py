"""What tests and editor processes tell each other: faults to inject, and a record of what happened."""

import json
import os
from pathlib import Path

FAULTS = (
    *("crash", "hang", "black_frame", "missing_frames", "half_depth"),
    *("crash_on_quit", "crash_on_start", "hang_on_start"),
)


class Records:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def add(self, kind, **details):
        with (self.folder / "events.jsonl").open("a") as file:
            file.write(json.dumps({"kind": kind, "pid": os.getpid(), **details}) + "\n")

    def events(self, kind=None):
        path = self.folder / "events.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if kind in (None, event["kind"])]

    def inject(self, name, times, after, matching):
        if name not in FAULTS:
            raise ValueError(f"Unknown fault {name!r}; choose from {FAULTS}")
        self.add("injected", name=name, times=times, after=after, matching=matching)

    def strikes(self, name, place=""):
        """Whether this chance is one that a test asked to go wrong."""
        for number, fault in enumerate(self.events("injected")):
            if fault["name"] != name or fault["matching"] not in place:
                continue
            chance = self._next_chance(number) - fault["after"]
            if chance >= 0 and (fault["times"] is None or chance < fault["times"]):
                self.add("fault", name=name, place=place)
                return True
        return False

    def _next_chance(self, fault_number):
        # An append is atomic, so editors that run side by side never draw the same number.
        with (self.folder / f"chances-{fault_number}").open("ab", buffering=0) as file:
            file.write(b".")
            return file.tell() - 1
