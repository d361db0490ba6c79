"""Takes jobs from the mailbox folder and answers them, from the editor's tick."""

from __future__ import annotations

import json
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import unreal

from . import calibration, describing, levels, performance, rendering, spots, survey, traces
from .formats import Findings, JobError, Pause, SetupFault, Steps

LINGER_S = 0.05
"""How long a tick waits for the next job. An editor in the background ticks only three times a second."""
POLL_S = 0.001
LONGEST_TICK_S = 1.0
ABANDONED_AFTER_S = 2 * 3600

_running: Server | None = None


def serve(mailbox: Path, is_headless: bool) -> None:
    global _running
    if not mailbox.is_dir():
        raise SetupFault(f"the mailbox {mailbox} is not a folder that the editor can see")
    if is_headless:
        unreal.EditorPythonScripting.set_keep_python_script_alive(True)
    _running = Server(mailbox, is_headless)
    unreal.log(f"rushes: serving {mailbox}")


def make_way() -> None:
    if _running is not None and _running.is_serving:
        levels.require_idle_editor()
        _running.stop()


class Server:
    def __init__(self, mailbox: Path, is_headless: bool) -> None:
        self.is_serving = True
        self._mailbox, self._is_headless = mailbox, is_headless
        self._levels = levels.Levels(is_attended=not is_headless)
        self._number = 1
        self._steps: Steps[Findings] | None = None
        self._is_in_tick = self._is_stopping = False
        self._answered_at_s = time.monotonic()
        self._tick_handle = unreal.register_slate_post_tick_callback(self._tick)

    def stop(self) -> None:
        self.is_serving = False
        unreal.unregister_slate_post_tick_callback(self._tick_handle)
        if self._steps is not None:
            self._steps.close()
        if self._is_headless:
            unreal.SystemLibrary.quit_editor()
        self._levels.restore()

    def _tick(self, _elapsed_s: float) -> None:
        if self._is_in_tick:  # The progress dialog of a load ticks Slate from inside the job.
            return
        self._is_in_tick = True
        try:
            until_s = time.monotonic() + LONGEST_TICK_S
            while self.is_serving and time.monotonic() < until_s and self._advance():
                pass
        except Exception as error:  # The host cannot be told, and the next tick would only fail again.
            unreal.log_error(f"rushes: the server stops: {error!r}")
            if self.is_serving:
                self.stop()
        finally:
            self._is_in_tick = False

    def _advance(self) -> bool:
        """Do a little, and say whether there may be more to do in this tick."""
        if self._steps is not None:
            return self._step(self._steps)
        idle_s = time.monotonic() - self._answered_at_s
        if self._file("job").exists():
            self._steps = self._work(self._file("job"))
        elif not self._mailbox.is_dir() or idle_s > ABANDONED_AFTER_S:
            self.stop()
        elif idle_s < LINGER_S:
            time.sleep(POLL_S)
        else:
            return False
        return True

    def _step(self, steps: Steps[Findings]) -> bool:
        try:
            pause = next(steps)
        except StopIteration as finished:
            self._answer({"ok": True, **finished.value})
        except Exception as error:
            self._answer(_failure(error))
        else:
            if pause is Pause.PROGRESS:
                (self._mailbox / "progress").write_text(str(time.time()))
            return pause is Pause.PROGRESS
        return True

    def _work(self, file: Path) -> Steps[Findings]:
        text = file.read_bytes()
        with suppress(PermissionError):  # On Windows, a virus scanner may have it open.
            file.unlink()
        job = json.loads(text)
        handlers: dict[str, Callable[[Any], Findings | Steps[Findings]]] = {
            "describe": describing.describe,
            "survey": survey.survey,
            "open_level": partial(spots.open_level, self._levels),
            "sample_actor": performance.sample_actor,
            "trace": partial(traces.trace, self._levels),
            "render": partial(rendering.render, self._levels),
            "calibrate": calibration.calibrate,
            "stop": self._wind_up,
        }
        if job["kind"] not in handlers:
            raise JobError(f"there is no job of kind {job['kind']!r}")
        outcome = handlers[job["kind"]](job)
        return (yield from outcome) if isinstance(outcome, Generator) else outcome

    def _wind_up(self, _job: object) -> Findings:
        self._is_stopping = True
        self._levels.restore()  # Before the answer, so that the editor is the user's again when the host ends.
        return {}

    def _answer(self, result: Findings) -> None:
        self._steps = None
        draft = self._mailbox / "result.part"
        draft.write_text(json.dumps(result), encoding="utf-8")
        draft.replace(self._file("result"))
        self._number += 1
        self._answered_at_s = time.monotonic()
        if self._is_stopping:
            self.stop()

    def _file(self, role: str) -> Path:
        return self._mailbox / f"{role}-{self._number:06d}.json"


def _failure(error: Exception) -> Findings:
    message = str(error) if isinstance(error, JobError) else f"{type(error).__name__}: {error}"
    unreal.log_error(f"rushes: {message}")
    return {
        "ok": False,
        "error": message,
        "is_setup_fault": isinstance(error, SetupFault),
        "traceback": traceback.format_exc(),
    }
