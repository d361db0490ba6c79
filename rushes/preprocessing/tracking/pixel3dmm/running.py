"""Running Pixel3DMM's steps on a folder of frames, and telling whose fault a failure is."""

import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rushes.preprocessing.tracking.failure import TrackFailure
from rushes.preprocessing.tracking.pixel3dmm.checkout import (
    EXAMPLE_PICTURE,
    FRAMES,
    PREPROCESSED,
    RESULTS,
    Checkout,
    Step,
)
from rushes.schemas.errors import SetupError
from rushes.storage.guardian import SIGNALLED, guarded

HEARTBEAT_S = 5
EXAMPLE_NAME, EXAMPLE_FRAMES = "example", 16
EXAMPLE_TIMEOUT_S = 1800
"""Enough to compile its kernels, whatever the limit for a clip."""
EXAMPLE_CHANGES = ("iters=20", "global_iters=20")
SHOWN_LINES, SHOWN_CHARACTERS = 8, 300
_MACHINE_FAULT = re.compile(
    r"^[\w.]*(Error|Exception)\b.*(out of memory|CUDA error(?!.*(assert|illegal))|CU(DNN|BLAS|SOLVER)_STATUS"
    r"|NVIDIA driver|No CUDA GPUs|No space left|Disk quota|Failed to allocate)"
    r"|^[\w.]*(Memory|Import|ModuleNotFound)Error\b",
    re.IGNORECASE,
)
_NO_FACE = {
    "cropping": re.compile(r"too low detections confidence|^if detections\[0\]\[1\] < |^lms = np\.stack"),
    "MICA": re.compile(r"Face not detected"),
}


@dataclass(frozen=True)
class Run:
    checkout: Checkout
    folder: Path
    """For this run alone."""
    gpu: str | None
    timeout_s: float
    report_fraction: Callable[[float], None]

    def track(self, name: str, frames: int) -> None:
        """From the pictures in `frames/<name>`. A failure that could be the machine's is put to a test."""
        try:
            self._run_steps(name, frames)
        except TrackFailure as failure:
            if failure.reason == "no_face":
                raise
            self._require_example_tracks(failure)
            if failure.reason == "timed_out":
                raise
            self._run_steps(name, frames)  # The machine is sound now, but may not have been a moment ago.

    def track_example(self) -> None:
        (pictures := self.folder / FRAMES / EXAMPLE_NAME).mkdir(parents=True)
        for index in range(EXAMPLE_FRAMES):
            shutil.copyfile(self.checkout.root / EXAMPLE_PICTURE, pictures / f"{index:05d}.jpg")
        quick = replace(self.checkout, changes=(*self.checkout.changes, *EXAMPLE_CHANGES))
        replace(self, checkout=quick, timeout_s=EXAMPLE_TIMEOUT_S)._run_steps(EXAMPLE_NAME, EXAMPLE_FRAMES)

    def _require_example_tracks(self, first: TrackFailure) -> None:
        """If Pixel3DMM cannot track its own example either, the clip is not to blame."""
        try:
            self.track_example()
        except TrackFailure as failure:
            raise SetupError(
                f"Pixel3DMM fails on its own example picture, as it did on a clip ({first.reason}). {failure.detail}"
            ) from None

    def _run_steps(self, name: str, frames: int) -> None:
        for stale in (self.folder / PREPROCESSED, self.folder / RESULTS):
            if stale.exists():
                shutil.rmtree(stale)  # Pixel3DMM would take whatever it finds for finished work.
        deadline_s = time.monotonic() + self.timeout_s
        steps = self.checkout.steps(name, frames)
        for index, step in enumerate(steps):
            log = self.folder / f"{name}.{step.name}.log"
            status = self._status_of(step, log, deadline_s, index / (3 * len(steps)))  # Tracking takes the longest.
            written = sum(1 for _ in self.folder.glob(step.leaves))
            is_whole = written == frames if step.needs_every_frame else written > 0
            # After its last checkpoint the tracker only makes a preview, for which it may lack ffmpeg.
            if not is_whole or (status != 0 and step is not steps[-1]):
                raise _failure(step, status, f"wrote files for {written} of {frames} frames", log)

    def _status_of(self, step: Step, log: Path, deadline_s: float, fraction: float) -> int:
        with guarded(step.command, log, self.checkout.environment(self.gpu), self.folder) as process:
            while (left_s := deadline_s - time.monotonic()) > 0:
                self.report_fraction(fraction)
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(min(left_s, HEARTBEAT_S))
        raise TrackFailure("timed_out", f"Pixel3DMM was in its {step.name} step at the limit of {self.timeout_s:g} s")


def _failure(step: Step, status: int, result: str, log: Path) -> SetupError | TrackFailure:
    text = log.read_text(encoding="utf-8-sig", errors="replace")
    lines = [shown for line in text.splitlines() if (shown := "".join(filter(str.isprintable, line)).strip())]
    what = f"Pixel3DMM's {step.name} step"
    if fault := next(filter(_MACHINE_FAULT.search, lines), None):
        return SetupError(f"{what} failed: {fault[:SHOWN_CHARACTERS]}")
    if status < 0 or status - SIGNALLED in (signal.SIGKILL, signal.SIGTERM):
        return SetupError(f"{what} was killed. The machine may have run out of memory")
    is_explained = step.needs_every_frame or status == 0  # MICA passes over frames without a face.
    if is_explained and step.name in _NO_FACE and any(map(_NO_FACE[step.name].search, lines)):
        return TrackFailure("no_face", f"{what} finds no face, or no certain one, in some frame")
    # Its scripts swallow an error in one frame and go on, so the cause may lie far from the end.
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)][-1:]
    last = " | ".join(line[:SHOWN_CHARACTERS] for line in dict.fromkeys([*errors, *lines[-SHOWN_LINES:]]))
    return TrackFailure("crashed", f"{what} {result}: {last}")
