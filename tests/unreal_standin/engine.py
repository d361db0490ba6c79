"""The state of the one editor in this process, and its log."""

import os
import signal
import sys
import time
import traceback
from datetime import UTC, datetime

from .installation import BUILDS


class Engine:
    def __init__(self):
        self.version = self.project = self.records = self.log_file = self.world = None
        self.command_line = ""
        self.plugins = set()
        self.assets = {}
        self.tick_callbacks = {}
        self.frame = 0
        self.render = None
        self.captured = None
        self.keep_alive = self.quitting = self.playing = self.echo = False

    @property
    def is_5_6(self):
        return self.version == "5.6"

    @property
    def full_version(self):
        return "{}.{}.{}-{}+++UE5+Release-{}".format(*BUILDS[self.version], self.version)

    def has_switch(self, name):
        return f"-{name.lower()}" in self.command_line.lower().split()

    def log(self, category, text, verbosity=""):
        stamp = datetime.now(UTC).strftime("%Y.%m.%d-%H.%M.%S:%f")[:-3]
        head = f"[{stamp}][{self.frame % 1000:3d}]{category}: {verbosity + ': ' if verbosity else ''}"
        for line in text.splitlines():
            self.log_file.write(head + line + "\n")
            if self.echo:
                print(head + line, file=sys.__stdout__, flush=True)
        if self.captured is not None and category == "LogPython":
            self.captured.append({"type": verbosity or "Info", "output": text})

    def log_python_error(self):
        text = traceback.format_exc()
        self.records.add("python_error", text=text)
        self.log("LogPython", text, "Error")
        return text

    def call(self, function, *arguments):
        """The engine logs an exception from a callback and carries on."""
        try:
            function(*arguments)
        except (Exception, SystemExit):
            self.log_python_error()

    def tick_slate(self):
        for handle, callback in list(self.tick_callbacks.items()):
            if handle in self.tick_callbacks:
                self.call(callback, 1 / 60)

    def refuses_while_playing(self):
        if self.playing:
            self.log("LogUtils", "The Editor is currently in a play mode.", "Error")
        return self.playing

    def crash(self):
        self.log("LogCore", "=== Critical error: ===\nUnhandled Exception: SIGSEGV: invalid attempt to read memory "
                 "at address 0x0000000000000018", "Error")  # fmt: skip
        self.log("LogCore", "0x00007f3a1c2b4d10 libUnrealEditor-Renderer.so!FSceneRenderer::Render()", "Error")
        self.log("LogExit", "Executing StaticShutdownAfterError")
        os._exit(128 + signal.SIGSEGV)

    def hang(self):
        """Deaf to a polite request, as a deadlocked editor is; it ends by itself in case a test forgets it."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
        os._exit(1)


engine = Engine()
