"""Opening levels. None is ever changed or saved, and none is closed over somebody's unsaved work."""

from __future__ import annotations

import unreal

from . import assets
from .formats import JobError, Pause, SetupFault, Steps

SETTLING_TICKS = 3


class Levels:
    def __init__(self, is_attended: bool) -> None:
        """Many levels mark themselves as changed on loading. That is nobody's work if the editor is unattended."""
        self._is_attended = is_attended
        self._users_level: str | None = None
        self._wanted: str | None = None

    def open(self, level: str) -> Steps[None]:
        require_idle_editor()
        level = assets.package_of(level)
        if not _is_open(level):
            if not assets.find("World", [level]):
                raise JobError(f"the project has no level {level}")
            if self._is_attended and (unsaved := unsaved_packages()):
                raise SetupFault(f"opening {level} would lose unsaved changes to {', '.join(unsaved)}: save them first")
            self._users_level = self._users_level or _open_level()
            if not assets.subsystem(unreal.LevelEditorSubsystem).load_level(level):
                raise JobError(f"the editor could not load {level}")
            yield from settle()
        self._wanted = level

    def world(self) -> unreal.World:
        """The level last asked for. In an open editor, somebody may have left it since."""
        if self._wanted is None:
            raise JobError("no level has been opened")
        if not _is_open(self._wanted):
            raise JobError(f"{self._wanted} is no longer the open level")
        return _editor_world()

    def restore(self) -> None:
        """Reopen the level that the user had, if nothing is lost by it."""
        level, self._users_level = self._users_level, None
        if not self._is_attended or level is None or unsaved_packages() or is_playing():
            return
        if not _is_open(level) and assets.find("World", [level]):
            assets.subsystem(unreal.LevelEditorSubsystem).load_level(level)


def settle() -> Steps[None]:
    """Meshes are built in the background after a load, and have no collision until then."""
    yield Pause.PROGRESS
    unreal.SystemLibrary.execute_console_command(_editor_world(), "Editor.AsyncAssetCompilationFinishAll")
    yield Pause.PROGRESS
    for _ in range(SETTLING_TICKS):
        yield Pause.TICK


def unsaved_packages() -> list[str]:
    return sorted(package.get_name() for package in unreal.EditorLoadingAndSavingUtils.get_dirty_map_packages())


def is_playing() -> bool:
    return assets.subsystem(unreal.LevelEditorSubsystem).is_in_play_in_editor()


def require_idle_editor() -> None:
    # Between two jobs of a queue, nothing is playing.
    has_queue = hasattr(unreal, "MoviePipelineQueueSubsystem")
    if is_playing() or (has_queue and assets.subsystem(unreal.MoviePipelineQueueSubsystem).is_rendering()):
        raise SetupFault("the editor is playing or rendering: stop that first")


def _is_open(level: str) -> bool:
    return _open_level().lower() == level.lower()


def _open_level() -> str:
    return assets.package_of(_editor_world().get_path_name())


def _editor_world() -> unreal.World:
    """Never keep it past a job: the editor crashes if a level that it closes is still referred to."""
    return assets.expect(assets.subsystem(unreal.UnrealEditorSubsystem).get_editor_world(), unreal.World, "the level")
