"""The open level: loading and saving it, its actors, and traces through it."""

from __future__ import annotations

import functools

import numpy as np

from ..engine import engine
from .actors import Actor, StaticMeshActor, placed
from .assets import Asset, find_asset
from .core import Box, EditorSubsystem, LinearColor, Rotator, Vector, vector
from .strict import Array, Class, Name, Object, Package, StructBase, declare_enum

DrawDebugTrace = declare_enum("DrawDebugTrace", "NONE FOR_ONE_FRAME FOR_DURATION PERSISTENT")
TraceTypeQuery = declare_enum("TraceTypeQuery", "TRACE_TYPE_QUERY1 TRACE_TYPE_QUERY2")


class World(Asset):
    _suffix = ".umap"
    _has_sky = _dirty = False
    _furnish = None
    _actors = ()

    def _spawn(self, kind, placement):
        actor = kind(self, f"{kind.__name__}_{len(self._actors)}")
        actor._placement = tuple(map(float, placement))
        self._actors = (*self._actors, actor)
        return actor

    def _edited(self):
        self._dirty = True
        vars(self).pop("_colliders", None)

    def _loaded(self):
        """A fresh copy, as the file on disk has it."""
        world = World(self._outer, self._name)
        if self._furnish:
            self._furnish(world)
        return world

    @functools.cached_property
    def _colliders(self):
        actors = [actor for actor in self._actors if isinstance(actor, StaticMeshActor)]
        pairs = [(actor, solid) for actor in actors for solid in placed(actor._own_solids(), actor._placement)]
        corners = np.array([solid.corners() for _, solid in pairs]).reshape(-1, 8, 3)
        return pairs, corners.min(1), corners.max(1)


def open_level(world):
    """Unsaved changes are lost without a word, as they are when a script loads a level."""
    if engine.world:
        if engine.world._dirty:
            engine.records.add("changes_lost", level=engine.world._package)
        for stale in (engine.world, *engine.world._actors):
            stale._gone = True
    engine.world = world._loaded()
    engine.records.add("level_opened", level=world._package)
    engine.log("LogWorld", f"Loaded map {world._package}")
    engine.tick_slate()  # The progress dialog ticks Slate, so a tick callback is entered again from inside itself.
    return engine.world


class LevelEditorSubsystem(EditorSubsystem):
    def load_level(self, asset_path: str):
        if engine.refuses_while_playing():
            return False
        if not isinstance(world := find_asset(asset_path), World):
            engine.log("LevelEditorSubsystem", f"LoadLevel. Failed to load level: {asset_path}", "Error")
            return False
        return bool(open_level(world))

    def save_current_level(self):
        engine.world._dirty = False
        return engine.world._save()

    def save_all_dirty_levels(self):
        return not engine.world._dirty or self.save_current_level()

    def is_in_play_in_editor(self):
        return engine.playing


class UnrealEditorSubsystem(EditorSubsystem):
    def get_editor_world(self):
        return None if engine.refuses_while_playing() else engine.world


class EditorLoadingAndSavingUtils(Object):
    @staticmethod
    def get_dirty_map_packages() -> Array[Package]:
        return [engine.world.get_package()] if engine.world._dirty else []

    @staticmethod
    def new_blank_map(save_existing_map: bool):
        if save_existing_map:
            LevelEditorSubsystem().save_all_dirty_levels()
        return open_level(World(Package(name="/Temp/Untitled_1"), "Untitled"))


class EditorActorSubsystem(EditorSubsystem):
    def get_all_level_actors(self) -> Array[Actor]:
        return [] if engine.refuses_while_playing() else engine.world._actors

    def spawn_actor_from_class(
        self, actor_class: Class, location: Vector, rotation: Rotator = (), transient: bool = False
    ):
        if engine.refuses_while_playing() or not issubclass(actor_class._type, Actor):
            return None
        actor = engine.world._spawn(actor_class._type, (*location.to_tuple(), *rotation.to_tuple(), 1, 1, 1))
        actor._transient = transient
        engine.world._edited()
        return actor

    def destroy_actor(self, actor_to_destroy: Actor):
        engine.world._actors = tuple(actor for actor in engine.world._actors if actor is not actor_to_destroy)
        engine.world._edited()
        actor_to_destroy._gone = True
        return True


class WorldPartitionBlueprintLibrary(Object):
    @staticmethod
    def get_intersecting_actor_descs(box: Box):
        """None, as for any level that is not partitioned."""


class HitResult(StructBase):
    """It has no attributes: a script reads it as a tuple, in the order of its constructor, or as text."""

    def to_tuple(self):
        start, end, distance, location, point, normal, actor = self._hit
        share = distance / (float(np.linalg.norm(end - start)) or 1.0)
        return (
            *(True, distance == 0, float(np.float32(share)), float(np.float32(distance))),
            *map(vector, (location, point, normal, normal)),
            *(None, actor, actor.root_component, Name(), Name(), -1, 0, -1, vector(start), vector(end)),
        )

    def export_text(self):
        fields = self.to_tuple()
        vectors = zip(("Location", "ImpactPoint", "Normal", "ImpactNormal"), fields[4:8], strict=True)
        texts = ",".join(f"{name}=(X={value.x:f},Y={value.y:f},Z={value.z:f})" for name, value in vectors)
        flags = f"bBlockingHit=True,bStartPenetrating={fields[1]}"
        return f"(FaceIndex=-1,Time={fields[2]:f},Distance={fields[3]:f},{texts},{flags})"


def _trace(context, start, end, radius, against_triangles, ignored):
    if context is None:
        engine.log("LogScript", "A null object was passed as a world context object", "Warning")
        return None
    start, end = start._array(), end._array()
    length = float(np.linalg.norm(end - start))
    if length == 0 and radius == 0:
        return None
    direction = (end - start) / (length or 1)
    pairs, lows, highs = engine.world._colliders
    reach = radius + 1e-3
    within = (lows <= np.maximum(start, end) + reach) & (highs >= np.minimum(start, end) - reach)
    hits = []
    for actor, solid in (pairs[number] for number in np.flatnonzero(within.all(1))):
        found = None if actor in ignored else solid.sweep(start, direction, length, radius)
        # A mesh's triangles are a hollow shell, not seen from within; simple collision is solid.
        if found and not (found[0] == 0 and against_triangles and solid.swallows(start, radius)):
            hits.append((*found, actor))
    if not hits:
        return None
    distance, point, normal, actor = min(hits, key=lambda hit: hit[0])
    result = HitResult()
    result._hit = (start, end, distance, start + direction * distance, point, normal, actor)
    return result


class SystemLibrary(Object):
    @staticmethod
    def get_engine_version():
        return engine.full_version

    @staticmethod
    def get_command_line():
        return engine.command_line

    @staticmethod
    def quit_editor():
        engine.quitting = True

    @staticmethod
    def execute_console_command(world_context_object: Object, command: str, specific_player: Actor = None):
        engine.log("Cmd", command)
        engine.quitting |= command.upper() == "QUIT_EDITOR"

    @staticmethod
    def collect_garbage():
        engine.log("LogGarbage", "Collecting garbage")

    @staticmethod
    def line_trace_single(
        world_context_object: Object,
        start: Vector,
        end: Vector,
        trace_channel: TraceTypeQuery,
        trace_complex: bool,
        actors_to_ignore: Array[Actor],
        draw_debug_type: DrawDebugTrace,
        ignore_self: bool = True,
        trace_color: LinearColor = (),
        trace_hit_color: LinearColor = (),
        draw_time: float = 5.0,
    ):
        return _trace(world_context_object, start, end, 0.0, trace_complex, actors_to_ignore)

    @staticmethod
    def sphere_trace_single(
        world_context_object: Object,
        start: Vector,
        end: Vector,
        radius: float,
        trace_channel: TraceTypeQuery,
        trace_complex: bool,
        actors_to_ignore: Array[Actor],
        draw_debug_type: DrawDebugTrace,
        ignore_self: bool = True,
        trace_color: LinearColor = (),
        trace_hit_color: LinearColor = (),
        draw_time: float = 5.0,
    ):
        return _trace(world_context_object, start, end, radius, trace_complex, actors_to_ignore)
