"""Plain structs, and the libraries that concern the editor as a whole."""

from __future__ import annotations

import functools
import os
from pathlib import Path

import numpy as np

from ..engine import engine
from ..solids import angles_of, axes_of
from .strict import Class, Object, Property, StructBase, checked


class Vector(StructBase):
    x = Property("float", 0.0)
    y = Property("float", 0.0)
    z = Property("float", 0.0)

    def _array(self):
        return np.array(list(self._values.values()))


def vector(array):
    return Vector(*map(float, array))


class Rotator(StructBase):
    roll = Property("float", 0.0)
    pitch = Property("float", 0.0)
    yaw = Property("float", 0.0)


class Quat(StructBase):
    _axes = np.eye(3)

    def rotator(self):
        return Rotator(*angles_of(self._axes))

    def rotate_vector(self, v: Vector):
        return vector(self._axes @ v._array())


class Transform(StructBase):
    rotation = Property("Quat", ())
    translation = Property("Vector", ())
    scale3d = Property("Vector", (1, 1, 1))

    @checked
    def __init__(self, location: Vector = (), rotation: Rotator = (), scale: Vector = (1, 1, 1)):
        super().__init__(translation=location, scale3d=scale)
        self._values["rotation"]._axes = axes_of(*rotation.to_tuple())

    def transform_location(self, location: Vector):
        return vector(self.rotation._axes @ (location._array() * self.scale3d._array()) + self.translation._array())

    def inverse_transform_location(self, location: Vector):
        return vector((location._array() - self.translation._array()) @ self.rotation._axes / self.scale3d._array())


class Box(StructBase):
    min = Property("Vector", ())
    max = Property("Vector", ())


class LinearColor(StructBase):
    r = Property("float32", 0.0)
    g = Property("float32", 0.0)
    b = Property("float32", 0.0)
    a = Property("float32", 0.0)


class IntPoint(StructBase):
    x = Property("int", 0)
    y = Property("int", 0)


class FrameNumber(StructBase):
    value = Property("int", 0)


class FrameRate(StructBase):
    numerator = Property("int", 0)
    denominator = Property("int", 1)


class DirectoryPath(StructBase):
    path = Property("str", "")


class SoftObjectPath(StructBase):
    @checked
    def __init__(self, path_string: str = ""):
        super().__init__()
        self._path = path_string

    def export_text(self):
        return self._path


class EditorPythonScripting(Object):
    @staticmethod
    def set_keep_python_script_alive(new_keep_alive: bool):
        engine.keep_alive = new_keep_alive

    @staticmethod
    def get_keep_python_script_alive():
        return engine.keep_alive


class PythonScriptLibrary(Object):
    pass


class Paths(Object):
    """The engine gives paths relative to its own binary."""

    @staticmethod
    def get_project_file_path():
        return os.path.relpath(engine.project)

    @staticmethod
    def project_dir():
        return os.path.relpath(engine.project.parent) + "/"

    @staticmethod
    def project_saved_dir():
        return Paths.project_dir() + "Saved/"

    @staticmethod
    def convert_relative_path_to_full(path: str, base_path: str = ""):
        return str(Path(base_path, path).resolve()) + "/" * path.endswith("/")


class EditorSubsystem(Object):
    pass


@checked
@functools.cache
def get_editor_subsystem(subsystem: Class):
    if not issubclass(subsystem._type, EditorSubsystem):
        raise TypeError(f"get_editor_subsystem: '{subsystem.get_name()}' is not an EditorSubsystem")
    return subsystem._type()


def log(arg):
    engine.log("LogPython", str(arg))


def log_warning(arg):
    engine.log("LogPython", str(arg), "Warning")


def log_error(arg):
    engine.log("LogPython", str(arg), "Error")


def register_slate_post_tick_callback(callable):
    if not hasattr(callable, "__call__"):  # noqa: B004 (the engine's name for the argument hides the built-in)
        raise TypeError(f"Given argument '{type(callable).__name__}' is not callable")
    engine.tick_callbacks[handle := _DelegateHandle()] = callable
    return handle


def unregister_slate_post_tick_callback(handle):
    if not isinstance(handle, _DelegateHandle):
        raise TypeError(f"Failed to convert argument '{type(handle).__name__}' to '_DelegateHandle'")
    engine.tick_callbacks.pop(handle, None)


class _DelegateHandle:
    pass


FUNCTIONS = (
    *(get_editor_subsystem, log, log_warning, log_error),
    *(register_slate_post_tick_callback, unregister_slate_post_tick_callback),
)
