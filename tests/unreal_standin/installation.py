"""What a test holds: an engine folder with an editor executable, and a project."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .records import Records

LEVELS = ("/Game/Maps/Courtyard", "/Game/Maps/Hall", "/Game/Maps/Closet")
CHARACTERS = ("/Game/Characters/SKM_Walker", "/Game/Characters/SKM_Tall", "/Game/Characters/SKM_Crate")
ANIMATIONS = ("/Game/Animations/Wave", "/Game/Animations/Dance", "/Game/Animations/Walk")
PLUGIN_FOLDERS = {
    "PythonScriptPlugin": "Experimental",
    "MovieRenderPipeline": "MovieScene",
    "SequencerScripting": "MovieScene",
    "EditorScriptingUtilities": "Editor",
}
BUILDS = {"5.3": (5, 3, 2, 29314046), "5.6": (5, 6, 0, 43139311)}
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from unreal_standin.editor import main; main()"


@dataclass(frozen=True)
class OpenEditor:
    process: subprocess.Popen
    port: int
    node_id: str


class StandIn:
    def __init__(self, root, version="5.6", without_plugins=(), name="Demo"):
        self.root, self.version = Path(root).resolve(), version
        self.records = Records(self.root / "records")
        engine = self.root / f"UE_{version}/Engine"
        self.editor = engine / "Binaries/Linux/UnrealEditor-Cmd"
        self.project = self.root / f"{name} Project/{name}.uproject"
        self.log = self.project.parent / f"Saved/Logs/{name}.log"

        # The engine's Python is isolated too: it ignores PYTHONPATH.
        command = [sys.executable, "-I", "-c", START, str(Path(__file__).parents[1]), str(self.root), version]
        _write(self.editor, f'#!/bin/sh\nOPENBLAS_NUM_THREADS=1 exec {shlex.join(command)} "$@"\n')
        self.editor.chmod(0o755)
        fields = ("MajorVersion", "MinorVersion", "PatchVersion", "Changelist")
        build = dict(zip(fields, BUILDS[version], strict=True), BranchName=f"++UE5+Release-{version}")
        _write(engine / "Build/Build.version", json.dumps(build, indent="\t"))
        for plugin, folder in PLUGIN_FOLDERS.items():
            _write(engine / f"Plugins/{folder}/{plugin}/{plugin}.uplugin", '{"FileVersion": 3}')

        plugins = [{"Name": plugin, "Enabled": plugin not in without_plugins} for plugin in PLUGIN_FOLDERS]
        _write(self.project, json.dumps({"FileVersion": 3, "EngineAssociation": version, "Plugins": plugins}))
        _write(self.project.parent / "Config/DefaultEngine.ini", "[/Script/EngineSettings.GameMapsSettings]\n")
        for path in (*LEVELS, *CHARACTERS, *ANIMATIONS):
            suffix = ".umap" if path in LEVELS else ".uasset"
            _write(self.project.parent / (path.replace("/Game", "Content") + suffix), "")

    def inject(self, fault, times=1, after=0, matching=""):
        """Spoil `times` chances (None: all) after the first `after`, among jobs whose output path has `matching`."""
        self.records.inject(fault, times, after, matching)

    def events(self, kind=None):
        return self.records.events(kind)

    @property
    def launches(self):
        return self.events("launch")

    @property
    def saved_levels(self):
        return [event["level"] for event in self.events("level_saved")]

    @property
    def leftover_assets(self):
        """Assets that scripts made and did not delete: on disk, or in an editor that did not die holding them."""
        content = self.project.parent / "Content"
        files = (file for file in content.rglob("*") if file.is_file() and file.stat().st_size)
        on_disk = {f"/Game/{file.relative_to(content).with_suffix('').as_posix()}" for file in files}
        died = {event["pid"] for event in self.events("fault") if event["name"] in ("crash", "hang")}
        held = {event["pid"]: event["assets"] for event in self.events("assets_held") if event["pid"] not in died}
        return sorted(on_disk.union(*held.values()) - set(LEVELS))

    def run_python(self, source, *arguments):
        """Run a script headless and return the log."""
        script = self.root / "a script.py"
        script.write_text(source)
        command = [self.editor, self.project, f"-ExecutePythonScript={script}", "-unattended", *arguments]
        subprocess.run(command, timeout=120, capture_output=True, check=False)
        return self.log.read_text()

    @contextmanager
    def open_editor(self, port=0, level=LEVELS[0]):
        """An editor that stays open and answers remote execution by unicast on 127.0.0.1."""
        process = subprocess.Popen([self.editor, self.project, level, f"-StandInRemotePort={port}"])
        try:
            deadline = time.monotonic() + 60
            while not (ready := [event for event in self.events("listening") if event["pid"] == process.pid]):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The stand-in editor did not open; see {self.log}")
                time.sleep(0.02)
            yield OpenEditor(process, ready[0]["port"], ready[0]["node_id"])
        finally:
            process.kill()
            process.wait()


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
