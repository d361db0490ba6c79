"""Small stages that note what they do, and go wrong on request."""

import ctypes
import errno
import hashlib
import json
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from rushes.pipelines.stage import BatchStage, RecordStage, Resources
from rushes.schemas.errors import SetupError
from rushes.schemas.records import Record, Rejection, StoredFile

SMALL_NEEDS = Resources(memory_gb=0.01)


class Note(Record):
    name: str
    weight: float = 1
    batch: str = ""
    file: StoredFile | None = None

    def cost(self):
        return self.weight

    def files(self):
        return [self.file] if self.file else []


def notes(*names):
    return [Note(name=str(name)) for name in names]


@dataclass(frozen=True)
class Diary:
    """What stages did, in any process."""

    path: Path

    def write(self, event, **facts):
        with self.path.open("a") as file:
            file.write(json.dumps({"event": event, "pid": os.getpid(), "time_s": time.time(), **facts}) + "\n")

    def read(self, event=None, **facts):
        entries = map(json.loads, self.path.read_text().splitlines() if self.path.exists() else [])
        return [entry for entry in entries if event in (None, entry["event"]) and facts.items() <= entry.items()]


def go_wrong(name, diary):
    """In the way that the name says, until a file called `mended` lies beside the diary."""
    fault, _, times = name.partition(" ")
    if diary.path.with_name("mended").exists() or (times == "once" and len(diary.read("start", name=name)) > 1):
        return
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "hang":
        ctypes.PyDLL(None).sleep(3600)  # With Python's lock held, as in a decoder.
    if fault == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    errors = {
        "bug": ValueError("a fault of ours"),
        "disk": OSError(errno.ENOSPC, "No space left on device"),
        "network": ConnectionResetError("Connection reset by peer"),
        "memory": MemoryError(),
        "cuda": RuntimeError("CUDA out of memory"),
        "threads": RuntimeError("can't start new thread"),
        "model": SetupError("the model is missing"),
        "package": ModuleNotFoundError("No module named 'absent'"),
    }
    if fault in errors:
        raise errors[fault]


@dataclass(frozen=True)
class _Observed:
    diary: Diary
    needs: Resources = SMALL_NEEDS
    task_s: float = 0

    version, output = 1, Note

    def settings(self):
        return {}

    def resources(self):
        return self.needs

    def setup(self):
        self.diary.write("setup", stage=self.name, visible=os.environ.get("CUDA_VISIBLE_DEVICES"))

    def rejection_after_crash(self, record, detail):
        return Rejection(source_key=record.name, stage=self.name, reason="crashed", detail=detail)


@dataclass(frozen=True)
class Split(_Observed, RecordStage):
    """Like cutting: a number gives up to three notes, or a rejection."""

    name = "split"

    def process(self, tools, record, context):
        self.diary.write("start", stage=self.name, name=record.name, gpu=context.gpu)
        go_wrong(record.name, self.diary)
        for step in range(steps := int(self.task_s / 0.05)):
            time.sleep(0.05)
            context.report_fraction(step / steps)
        parts = int(record.name) % 4 if record.name.isdigit() else 1
        names = [f"{record.name}/{part}" for part in range(parts)]
        files = [
            context.store(f"{i}.txt", lambda path, name=name: path.write_text(name)) for i, name in enumerate(names)
        ]
        self.diary.write("end", stage=self.name, name=record.name)
        outputs = [Note(name=name, file=file) for name, file in zip(names, files, strict=True)]
        return outputs or [Rejection(source_key=record.name, stage=self.name, reason="empty")]


@dataclass(frozen=True)
class Label(_Observed, BatchStage):
    """Like captioning, where a result depends on its batch."""

    name = "label"

    def batch_size(self):
        return 3

    def process_batch(self, tools, records, work):
        names = [record.name for record in records]
        self.diary.write("start", stage=self.name, names=names)
        for name in names:
            go_wrong(name, self.diary)
        time.sleep(self.task_s)
        self.diary.write("end", stage=self.name, names=names)
        batch = hashlib.sha256(str(names).encode()).hexdigest()[:8]
        return [[record.model_copy(update={"batch": batch})] for record in records]


def labelled(numbers):
    """What Split and Label should come to."""
    names = [f"{number}/{part}" for number in numbers for part in range(number % 4)]
    batches = [names[start : start + 3] for start in range(0, len(names), 3)]
    return [(name, hashlib.sha256(str(batch).encode()).hexdigest()[:8]) for batch in batches for name in batch]
