"""Actors and their components."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..solids import Solid, axes_of
from .animation import SkeletalMesh, bounds_of
from .assets import StaticMesh
from .core import Rotator, vector
from .materials import MaterialInterface
from .strict import Array, Class, Object, Property, declare_enum

ComponentMobility = declare_enum("ComponentMobility", "STATIC STATIONARY MOVABLE")
VisibilityBasedAnimTickOption = declare_enum(
    "VisibilityBasedAnimTickOption",
    "ALWAYS_TICK_POSE_AND_REFRESH_BONES ALWAYS_TICK_POSE ONLY_TICK_MONTAGES_WHEN_NOT_RENDERED "
    "ONLY_TICK_POSE_WHEN_RENDERED",
)


class ActorComponent(Object):
    def _solids(self):
        return []


class SceneComponent(ActorComponent):
    mobility = Property("ComponentMobility", ComponentMobility.MOVABLE, assignable=False)

    def set_mobility(self, new_mobility: ComponentMobility):
        self.set_editor_property("mobility", new_mobility)


class PrimitiveComponent(SceneComponent):
    pass


class StaticMeshComponent(PrimitiveComponent):
    mobility = Property("ComponentMobility", ComponentMobility.STATIC, assignable=False)
    static_mesh = Property("StaticMesh", assignable=False)
    _material = None
    _look = {}  # noqa: RUF012

    def set_static_mesh(self, new_mesh: StaticMesh):
        self.set_editor_property("static_mesh", new_mesh)
        return True

    def set_material(self, element_index: int, material: MaterialInterface):
        if element_index == 0:
            self._material = material

    def _solids(self):
        if self.static_mesh is None:
            return []
        shape, half_size = self.static_mesh._shape, np.array(self.static_mesh._half_size, float)
        return [Solid(shape, np.zeros(3), half_size, **(self._material or self)._look)]


class SkeletalMeshComponent(PrimitiveComponent):
    skeletal_mesh_asset = Property("SkeletalMesh")
    visibility_based_anim_tick_option = Property("VisibilityBasedAnimTickOption", VisibilityBasedAnimTickOption(1))

    def set_skeletal_mesh_asset(self, new_mesh: SkeletalMesh):
        self.skeletal_mesh_asset = new_mesh

    def get_skeletal_mesh_asset(self):
        return self.skeletal_mesh_asset

    def _solids(self):
        return self.skeletal_mesh_asset._solids() if self.skeletal_mesh_asset else []


class LightComponent(SceneComponent):
    intensity = Property("float32", 10.0, writable=False)


def placed(solids, placement):
    """Solids moved by (x, y, z, roll, pitch, yaw, scale x, y, z), the order of a transform section's channels."""
    location, axes, scale = np.array(placement[:3]), axes_of(*placement[3:6]), np.array(placement[6:])
    return [
        dataclasses.replace(
            solid,
            centre=location + axes @ (solid.centre * scale),
            half_size=solid.half_size * np.linalg.norm(solid.axes * scale[:, None], axis=0),
            axes=axes @ solid.axes,
        )
        for solid in solids
        if scale.all()
    ]


class Actor(Object):
    root_component = Property("SceneComponent", writable=False)
    _parts = (("root_component", SceneComponent, "DefaultSceneRoot"),)
    _transient = False

    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._label = self._name
        self._placement = (0.0,) * 6 + (1.0,) * 3
        self._components = [kind(self, component_name) for _, kind, component_name in self._parts]
        self._values |= {part[0]: component for part, component in zip(self._parts, self._components, strict=True)}
        self._values["root_component"] = self._components[0]

    def _own_solids(self):
        return [solid for component in self._components for solid in component._solids()]

    def get_actor_label(self, create_if_none: bool = True):
        return self._label

    def set_actor_label(self, new_actor_label: str, mark_dirty: bool = True):
        self._label = new_actor_label

    def get_actor_location(self):
        return vector(self._placement[:3])

    def get_actor_rotation(self):
        return Rotator(*self._placement[3:6])

    def get_actor_bounds(self, only_colliding_components: bool, include_from_child_actors: bool = False):
        bounds = bounds_of(placed(self._own_solids(), self._placement))
        return bounds.origin, bounds.box_extent

    def get_components_by_class(self, component_class: Class = None) -> Array[ActorComponent]:
        return [part for part in self._components if component_class and isinstance(part, component_class._type)]

    def get_component_by_class(self, component_class: Class = None):
        return next(iter(self.get_components_by_class(component_class)), None)


class PlayerStart(Actor):
    pass


class StaticMeshActor(Actor):
    static_mesh_component = Property("StaticMeshComponent", writable=False)
    _parts = (("static_mesh_component", StaticMeshComponent, "StaticMeshComponent0"),)

    def set_mobility(self, mobility: ComponentMobility):
        self.static_mesh_component.set_mobility(mobility)


class SkeletalMeshActor(Actor):
    skeletal_mesh_component = Property("SkeletalMeshComponent", writable=False)
    _parts = (("skeletal_mesh_component", SkeletalMeshComponent, "SkeletalMeshComponent0"),)


class Light(Actor):
    light_component = Property("LightComponent", writable=False)


class DirectionalLight(Light):
    _parts = (("light_component", LightComponent, "LightComponent0"),)
