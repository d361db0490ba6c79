"""Keeping one editor going: started when needed, restarted every few scenes, and replaced when it fails."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from rushes.rendering.unreal.launching import LOG_FILES, CrashedOnStart, started_editor
from rushes.rendering.unreal.session import EditorFailure, EditorSession
from rushes.schemas.errors import SetupError
from rushes.schemas.unreal_config import UnrealConfig
from rushes.storage.work import WorkFolder

ResultT = TypeVar("ResultT")
LOGS_FOLDER = "unreal/logs"


class Supervisor:
    def __init__(self, config: UnrealConfig, work: WorkFolder, gpu: int | None = None) -> None:
        self._config, self._work, self._gpu = config, work, gpu
        self._running = ExitStack()
        self._editor: EditorSession | None = None
        self._logs: list[Path] = []
        self._tasks = 0
        self._last_failure: Exception | None = None
        """Until another editor has started. If none does, this is often why."""

    def run(self, name: str, task: Callable[[EditorSession], ResultT]) -> ResultT:
        """Tries the task again in a fresh editor after an EditorFailure, and raises the last one."""
        return self._retried(lambda: self._attempt(name, task), EditorFailure)

    def close(self) -> None:
        self._editor, self._tasks = None, 0
        self._running.close()

    def _retried(self, action: Callable[[], ResultT], mishap: type[Exception]) -> ResultT:
        for _ in range(self._config.retries):
            with suppress(mishap):
                return action()
        return action()

    def _attempt(self, name: str, task: Callable[[EditorSession], ResultT]) -> ResultT:
        is_due = self._config.launch == "headless" and self._tasks >= self._config.scenes_per_editor
        if is_due or (self._editor and not self._editor.is_alive()):
            self.close()
        try:
            self._editor = self._editor or self._start()
            self._tasks, self._last_failure = self._tasks + 1, None
            return task(self._editor)
        except (EditorFailure, SetupError) as error:
            self._keep_logs(name)
            self.close()
            if self._last_failure:
                raise SetupError(f"{error}\nBefore that, {self._last_failure}") from None
            self._last_failure = error
            raise

    def _start(self) -> EditorSession:
        folder = self._running.enter_context(self._work.scratch_folder())
        self._logs = [folder / name for name in LOG_FILES]
        editor = self._retried(
            lambda: self._running.enter_context(started_editor(self._config, folder, self._gpu)), CrashedOnStart
        )
        if problems := editor.description["problems"]:
            raise SetupError(f"Unreal cannot render this project: {'; '.join(problems)}")
        return editor

    def _keep_logs(self, name: str) -> None:
        for log in filter(Path.exists, self._logs):
            with self._work.writing(self._work.root / LOGS_FOLDER / f"{name}.{log.name}") as copy:
                shutil.copyfile(log, copy)
