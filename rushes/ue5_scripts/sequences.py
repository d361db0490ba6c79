"""Building a Level Sequence. Everything in it is a spawnable, so the level is not touched."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import unreal

from . import assets
from .formats import Pose, Shoot
from .performance import Performance

MARGIN_FRAMES = 2
"""Movie Render Queue looks a little outside the shot while it warms up."""
CLIP_LEAD_FRAMES = 0.005
"""Rounding can put a frame's moment just before the frame. A clip that starts again there must already have begun."""
ADAPTING_STOPS_PER_S = 20.0
HELD_STOPS_PER_S = 0.02
"""The least that the engine takes."""
TOP_PRIORITY = 1e6
_POSE_OF_CHANNEL = (0, 1, 2, 5, 3, 4)
"""A transform section's channels are x, y, z, roll, pitch, yaw, and then the scales."""

_Actor = TypeVar("_Actor", bound=unreal.Actor)


class Shot:
    """What one camera films."""

    def __init__(self, folder: str, name: str, shoot: Shoot) -> None:
        self._shoot = shoot
        self.sequence = assets.create(folder, name, unreal.LevelSequence, unreal.LevelSequenceFactoryNew())
        self.sequence.set_display_rate(unreal.FrameRate(shoot["fps"], 1))
        self.sequence.set_playback_start(0)
        self.sequence.set_playback_end(shoot["frames"])

    def add_camera(self, poses: Sequence[Pose]) -> unreal.CineCameraComponent:
        binding, actor = self._spawn(unreal.CineCameraActor)
        camera = assets.expect(actor.camera_component, unreal.CineCameraComponent, "the camera")
        _set_lens(camera, self._shoot)
        self._key_poses(binding, poses)
        section = self.sequence.add_track(unreal.MovieSceneCameraCutTrack).add_section()
        cut = assets.expect(section, unreal.MovieSceneCameraCutSection, "the camera cut")
        cut.set_range(0, self._shoot["frames"])
        cut.set_camera_binding_id(self.sequence.get_binding_id(binding))
        return camera

    def add_actor(self, performance: Performance, poses: Sequence[Pose]) -> None:
        binding, actor = self._spawn(unreal.SkeletalMeshActor)
        mesh = actor.skeletal_mesh_component
        mesh.set_skeletal_mesh_asset(performance.body.mesh)
        # Otherwise its bones, cloth and shadow would depend on whether this camera has been seeing it.
        mesh.visibility_based_anim_tick_option = unreal.VisibilityBasedAnimTickOption.ALWAYS_TICK_POSE_AND_REFRESH_BONES
        self._key_poses(binding, poses, [performance.scale] * 3)
        track = binding.add_track(unreal.MovieSceneSkeletalAnimationTrack)
        for start, end in performance.sections():
            section = assets.expect(track.add_section(), unreal.MovieSceneSkeletalAnimationSection, "the animation")
            params = section.params
            params.animation = performance.clip.asset
            params.skip_anim_notifiers = True  # They start particles, which differ on every run.
            section.params = params
            section.set_range_seconds(*((frame - CLIP_LEAD_FRAMES) / self._shoot["fps"] for frame in (start, end)))

    def add_prop(
        self, mesh: unreal.StaticMesh, material: unreal.Material, poses: Sequence[Pose], scale: Sequence[float]
    ) -> None:
        binding, actor = self._spawn(unreal.StaticMeshActor)
        component = actor.static_mesh_component
        component.set_mobility(unreal.ComponentMobility.MOVABLE)
        component.set_static_mesh(mesh)
        component.set_material(0, material)
        self._key_poses(binding, poses, scale)

    def hold_exposure(self) -> None:
        """Let the level's auto exposure settle on the first frame, which all cameras share, and then keep it there."""
        binding, volume = self._spawn(unreal.PostProcessVolume)
        volume.unbound, volume.priority = True, TOP_PRIORITY
        settings = volume.settings
        settings.override_auto_exposure_speed_up = settings.override_auto_exposure_speed_down = True
        settings.auto_exposure_speed_up = settings.auto_exposure_speed_down = HELD_STOPS_PER_S
        volume.settings = settings
        for name in ("AutoExposureSpeedUp", "AutoExposureSpeedDown"):
            track = assets.expect(binding.add_track(unreal.MovieSceneFloatTrack), unreal.MovieSceneFloatTrack, name)
            track.set_property_name_and_path(name, f"Settings.{name}")
            _key(self._channels(track)[0], [ADAPTING_STOPS_PER_S, HELD_STOPS_PER_S])

    def _spawn(self, kind: type[_Actor]) -> tuple[unreal.MovieSceneBindingProxy, _Actor]:
        """The binding, and the template that its actor is copied from.

        A template is in no world, so the engine skips the actor's own functions and answers None. Use its properties.
        """
        # 5.6 deprecates this, but its successor in LevelSequenceEditorSubsystem works only in an open Sequencer window.
        binding = self.sequence.add_spawnable_from_class(kind)
        return binding, assets.expect(binding.get_object_template(), kind, "the template of a spawnable")

    def _key_poses(
        self, binding: unreal.MovieSceneBindingProxy, poses: Sequence[Pose], scale: Sequence[float] = (1, 1, 1)
    ) -> None:
        channels = self._channels(binding.add_track(unreal.MovieScene3DTransformTrack))
        columns = [[pose[field] for pose in poses] for field in _POSE_OF_CHANNEL]
        for channel, values in zip(channels, [*columns[:3], *map(_unwrapped, columns[3:]), *([s] for s in scale)]):
            _key(channel, values)

    def _channels(self, track: unreal.MovieSceneTrack) -> list[unreal.MovieSceneScriptingChannel]:
        section = track.add_section()
        section.set_range(-MARGIN_FRAMES, self._shoot["frames"] + MARGIN_FRAMES)
        return list(section.get_all_channels())


def _set_lens(camera: unreal.CineCameraComponent, shoot: Shoot) -> None:
    """An ideal pinhole, so that colour and depth line up."""
    filmback = camera.filmback
    filmback.sensor_width = shoot["sensor_width_mm"]
    filmback.sensor_height = shoot["sensor_width_mm"] * shoot["height"] / shoot["width"]
    camera.filmback = filmback

    lens = camera.lens_settings  # Its range clamps the focal length, and a project may change the default.
    lens.min_focal_length, lens.max_focal_length = shoot["focal_mm"] / 2, shoot["focal_mm"] * 2
    lens.squeeze_factor = 1
    camera.lens_settings = lens
    camera.current_focal_length = shoot["focal_mm"]

    focus = camera.focus_settings
    focus.focus_method = unreal.CameraFocusMethod.DISABLE
    camera.focus_settings = focus

    effects = camera.post_process_settings
    effects.override_motion_blur_amount = effects.override_scene_fringe_intensity = True
    effects.motion_blur_amount = effects.scene_fringe_intensity = 0
    camera.post_process_settings = effects


def _key(channel: unreal.MovieSceneScriptingChannel, values: Sequence[float]) -> None:
    """One linear key a frame, from frame 0."""
    if not isinstance(channel, (unreal.MovieSceneScriptingDoubleChannel, unreal.MovieSceneScriptingFloatChannel)):
        raise TypeError(f"a {type(channel).__name__} takes no numbers")
    for frame, value in enumerate(values):
        channel.add_key(unreal.FrameNumber(frame), float(value), interpolation=unreal.MovieSceneKeyInterpolation.LINEAR)


def _unwrapped(angles_deg: list[float]) -> list[float]:
    """Keys are blended as plain numbers, so 179 followed by -179 would spin the camera right round."""
    smooth = angles_deg[:1]
    for angle in angles_deg[1:]:
        smooth.append(angle + 360 * round((smooth[-1] - angle) / 360))
    return smooth
