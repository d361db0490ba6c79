"""The editor process: reads the command line, starts Python as the engine does, and ticks until told to quit."""

import importlib.machinery
import io
import json
import os
import re
import sys
import sysconfig
import time
from pathlib import Path

from .engine import engine
from .records import Records
from .remote import RemoteExecution
from .scripting import run_file

IDLE_TICK_S = 0.004
LONGEST_LIFE_S = 3600


def main():
    root, engine.version, *arguments = sys.argv[1:]
    engine.records = Records(Path(root) / "records")
    engine.command_line = " ".join(map(_quoted, arguments))
    gpu = _value("graphicsadapter")
    engine.records.add("launch", argv=arguments, gpu=int(gpu) if gpu else None)
    _open_project(arguments)
    if engine.records.strikes("crash_on_start"):
        engine.crash()
    if engine.records.strikes("hang_on_start"):
        engine.hang()

    from .api import start  # Its classes depend on the version.

    level = next((argument for argument in arguments[1:2] if not argument.startswith("-")), "/Engine/Maps/Entry")
    sys.modules["unreal"] = start(level)
    _embed_python()
    # The engine changes to its own folder, so a relative path means something else to it.
    os.chdir(Path(root) / f"UE_{engine.version}/Engine/Binaries/Linux")
    engine.log("LogInit", "Engine is initialized. Leaving FEngineLoop::Init()", "Display")
    has_python = "PythonScriptPlugin" in engine.plugins
    port = _value("StandInRemotePort")
    _tick_until_quit(
        _value("ExecutePythonScript") if has_python else None,
        RemoteExecution(int(port)) if port and has_python else None,
    )


def _quoted(argument):
    """On Linux the engine joins its arguments into one line, and quotes those that have a space."""
    if " " not in argument:
        return argument
    name, equals, value = argument.partition("=")
    return f'{name}="{value}"' if equals else f'"{argument}"'


def _value(name):
    found = re.search(rf'-{name}=(?:"((?:\\.|[^"])*)"|(\S*))', engine.command_line, re.IGNORECASE)
    if not found:
        return None
    return found[2] if found[1] is None else re.sub(r'\\(["\\])', r"\1", found[1])


def _open_project(arguments):
    engine.project = Path(arguments[0] if arguments else "").absolute()
    if engine.project.suffix != ".uproject" or not engine.project.is_file():
        sys.exit(f"LogInit: Error: Could not find a valid project file: {engine.project}")
    log = Path(_value("abslog") or engine.project.parent / f"Saved/Logs/{engine.project.stem}.log")
    log.parent.mkdir(parents=True, exist_ok=True)
    engine.log_file = log.open("w", buffering=1, encoding="utf-8-sig")
    engine.echo = engine.has_switch("stdout")
    engine.log("LogInit", f"Engine Version: {engine.full_version}")
    engine.log("LogInit", f"Command Line: {engine.command_line}")
    listed = json.loads(engine.project.read_text(encoding="utf-8-sig")).get("Plugins", [])
    engine.plugins = {plugin["Name"] for plugin in listed if plugin["Enabled"]}
    engine.plugins.update(filter(None, (_value("EnablePlugins") or "").split(",")))
    for plugin in sorted(engine.plugins):
        engine.log("LogPluginManager", f"Mounting Engine plugin {plugin}")


class _LogStream(io.TextIOBase):
    def __init__(self, verbosity):
        self.verbosity = verbosity

    def write(self, text):
        if text.strip():
            engine.log("LogPython", text, self.verbosity)
        return len(text)


def _embed_python():
    """Leave scripts the standard library and `unreal`, and send what they print to the log."""
    library = sysconfig.get_path("stdlib")
    sys.path[:] = [path for path in sys.path if path.startswith(library) and "-packages" not in path]
    sys.path += filter(None, os.environ.get("UE_PYTHONPATH", "").split(os.pathsep))
    machinery = importlib.machinery
    sys.meta_path[:] = [machinery.BuiltinImporter, machinery.FrozenImporter, machinery.PathFinder]
    sys.argv[:] = [""]
    sys.stdout, sys.stderr = _LogStream(""), _LogStream("Error")


def _tick_until_quit(script, remote):
    started, parent, script_ran = time.monotonic(), os.getppid(), False
    while not engine.quitting and time.monotonic() - started < LONGEST_LIFE_S:
        engine.frame += 1
        if script_ran and not engine.keep_alive:
            break
        if script and not script_ran:
            script_ran = True
            if not run_file(script)[0]:
                engine.log("LogEditorPythonExecuter", "Python script executed with errors", "Error")
                if engine.has_switch("ScriptErrorsAreFatal"):
                    engine.crash()
        if remote:
            remote.tick()
            engine.quitting |= os.getppid() != parent
        if engine.render is None:
            time.sleep(IDLE_TICK_S)
        else:
            next(engine.render, None)
        engine.tick_slate()
    engine.records.add("quit")
    if engine.records.strikes("crash_on_quit"):
        engine.crash()
    engine.log("LogExit", "Exiting.")
