"""Level Sequences and their bindings."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field

from ..engine import engine
from .actors import Actor
from .assets import Asset, Factory
from .core import EditorSubsystem, FrameRate
from .strict import Array, Class, Object, StructBase
from .tracks import TICKS_PER_S, MovieSceneObjectBindingID, MovieSceneTrack


@dataclass(eq=False)
class Binding:
    sequence: MovieSceneSequence
    target: Object
    is_spawnable: bool
    name: str
    parent: Binding | None = None
    tracks: list = field(default_factory=list)


def _add_track(sequence, tracks, track_type):
    if not issubclass(track_type._type, MovieSceneTrack):
        raise TypeError(f"add_track: Cannot nativize '{track_type.get_name()}' as 'Class' of 'MovieSceneTrack'")
    tracks.append(track_type._type(sequence))
    return tracks[-1]


def _deprecated(name):
    engine.log("LogPython", f"DeprecationWarning: Function '{name}' on 'MovieSceneSequence' is deprecated", "Warning")


class MovieSceneBindingProxy(StructBase):
    _binding = None

    def is_valid(self):
        return self._binding is not None

    def add_track(self, track_type: Class):
        return _add_track(self._binding.sequence, self._binding.tracks, track_type)

    def get_tracks(self) -> Array[MovieSceneTrack]:
        return self._binding.tracks

    def find_tracks_by_type(self, track_type: Class) -> Array[MovieSceneTrack]:
        return [track for track in self._binding.tracks if isinstance(track, track_type._type)]

    def get_object_template(self):
        return self._binding.target if self._binding and self._binding.is_spawnable else None

    def set_parent(self, parent_binding: MovieSceneBindingProxy):
        self._binding.parent = parent_binding._binding

    def set_name(self, name: str):
        self._binding.name = name

    def get_name(self):
        return self._binding.name


class MovieSceneSequence(Asset):
    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._rate, self._start, self._end = FrameRate(30, 1), 0, 150
        self._bindings, self._tracks = [], []

    @property
    def _fps(self):
        return self._rate.numerator / self._rate.denominator

    def _bind(self, target, is_spawnable):
        proxy = MovieSceneBindingProxy()
        proxy._binding = Binding(self, target, is_spawnable, target.get_name())
        self._bindings.append(proxy._binding)
        return proxy

    def _spawnable_of_class(self, kind):
        return self._bind(kind(self), True) if issubclass(kind, Actor) else MovieSceneBindingProxy()

    def _spawnable_like(self, actor):
        """The template is a copy: later edits to the actor do not reach it."""
        template = type(actor)(self, actor.get_name())
        template._placement = actor._placement
        for part, original in zip(template._components, actor._components, strict=True):
            part._values = copy.copy(original._values)
        return self._bind(template, True)

    def set_display_rate(self, display_rate: FrameRate):
        """What is already there keeps its time in seconds, not its frame number."""
        stretch = display_rate.numerator / display_rate.denominator / self._fps
        self._rate = display_rate
        tracks = [*self._tracks, *(track for binding in self._bindings for track in binding.tracks)]
        sections = [section for track in tracks for section in track._sections]
        for ranged in (self, *sections):
            ranged._start, ranged._end = ranged._start * stretch, ranged._end * stretch
        for channel in (channel for section in sections for channel in section._channels):
            channel._times = [time * stretch for time in channel._times]

    def get_display_rate(self) -> FrameRate:
        return self._rate

    def get_tick_resolution(self):
        return FrameRate(TICKS_PER_S, 1)

    def set_playback_start(self, start_frame: int):
        self._start = start_frame

    def set_playback_end(self, end_frame: int):
        self._end = end_frame

    def add_track(self, track_type: Class):
        return _add_track(self, self._tracks, track_type)

    def get_tracks(self) -> Array[MovieSceneTrack]:
        return self._tracks

    if not engine.is_5_6:

        def add_master_track(self, track_type: Class):
            _deprecated("add_master_track")
            return self.add_track(track_type)

    def add_possessable(self, object_to_possess: Object):
        return self._bind(object_to_possess, False)

    def add_spawnable_from_class(self, class_to_spawn: Class):
        if engine.is_5_6:
            _deprecated("add_spawnable_from_class")
        return self._spawnable_of_class(class_to_spawn._type)

    def add_spawnable_from_instance(self, object_to_spawn: Object):
        if engine.is_5_6:
            _deprecated("add_spawnable_from_instance")
        return self._spawnable_like(object_to_spawn)

    def get_binding_id(self, binding: MovieSceneBindingProxy):
        binding_id = MovieSceneObjectBindingID()
        binding_id._binding = binding._binding
        return binding_id


class MovieSceneSequenceExtensions(Object):
    pass


class LevelSequence(MovieSceneSequence):
    _module = "LevelSequence"


class LevelSequenceFactoryNew(Factory):
    _makes = LevelSequence


class LevelSequenceEditorSubsystem(EditorSubsystem):
    """It works on the sequence that is open in a Sequencer window, and none is."""

    if engine.is_5_6:

        def add_spawnable_from_class(self, sequence: MovieSceneSequence, class_to_spawn: Class):
            return MovieSceneBindingProxy()

        def add_spawnable_from_instance(self, sequence: MovieSceneSequence, object_to_spawn: Object):
            return MovieSceneBindingProxy()
