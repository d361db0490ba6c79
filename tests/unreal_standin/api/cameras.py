"""The cine camera, with the engine's defaults: a 16:9 digital film back, manual focus and motion blur."""

from __future__ import annotations

from ..engine import engine
from .actors import Actor, SceneComponent
from .strict import Property, StructBase, declare_enum

AutoExposureMethod = declare_enum("AutoExposureMethod", "AEM_HISTOGRAM AEM_BASIC AEM_MANUAL")
CameraFocusMethod = declare_enum("CameraFocusMethod", "DO_NOT_OVERRIDE MANUAL TRACKING DISABLE")

_POST_PROCESS = {
    "auto_exposure_apply_physical_camera_exposure": Property("bool", True),
    "auto_exposure_bias": Property("float32", 1.0),
    "auto_exposure_max_brightness": Property("float32", 20.0),
    "auto_exposure_method": Property("AutoExposureMethod", AutoExposureMethod.AEM_HISTOGRAM),
    "auto_exposure_min_brightness": Property("float32", -10.0),
    "auto_exposure_speed_down": Property("float32", 1.0),
    "auto_exposure_speed_up": Property("float32", 3.0),
    "bloom_intensity": Property("float32", 0.675),
    "film_grain_intensity": Property("float32", 0.0),
    "lens_flare_intensity": Property("float32", 1.0),
    "motion_blur_amount": Property("float32", 0.5),
    "scene_fringe_intensity": Property("float32", 0.0),
    "vignette_intensity": Property("float32", 0.4),
}
_OVERRIDES = {f"override_{name}": Property("bool", False) for name in _POST_PROCESS}
PostProcessSettings = type("PostProcessSettings", (StructBase,), _OVERRIDES | _POST_PROCESS)


class PostProcessVolume(Actor):
    settings = Property("PostProcessSettings", ())
    priority = Property("float32", 0.0)
    blend_weight = Property("float32", 1.0)
    enabled = Property("bool", True)
    unbound = Property("bool", False)


class CameraFilmbackSettings(StructBase):
    sensor_width = Property("float32", 24.89)
    sensor_height = Property("float32", 18.67)
    if engine.is_5_6:
        sensor_horizontal_offset = Property("float32", 0.0)
        sensor_vertical_offset = Property("float32", 0.0)
    sensor_aspect_ratio = Property("float32", 1.33, writable=False)


class CameraLensSettings(StructBase):
    min_focal_length = Property("float32", 50.0)
    max_focal_length = Property("float32", 50.0)
    min_f_stop = Property("float32", 2.0)
    max_f_stop = Property("float32", 2.0)
    minimum_focus_distance = Property("float32", 15.0)
    squeeze_factor = Property("float32", 1.0)
    diaphragm_blade_count = Property("int", 5)


class CameraFocusSettings(StructBase):
    focus_method = Property("CameraFocusMethod", CameraFocusMethod.MANUAL)
    manual_focus_distance = Property("float32", 100000.0)


class CameraComponent(SceneComponent):
    constrain_aspect_ratio = Property("bool", True)
    post_process_blend_weight = Property("float32", 1.0)
    post_process_settings = Property("PostProcessSettings", ())


class CineCameraComponent(CameraComponent):
    _module = "CinematicCamera"
    filmback = Property("CameraFilmbackSettings", (23.76, 13.365))
    lens_settings = Property("CameraLensSettings", (4.0, 1000.0, 1.2, 22.0))
    focus_settings = Property("CameraFocusSettings", ())
    current_focal_length = Property("float32", 35.0)
    current_aperture = Property("float32", 2.8)
    override_custom_near_clipping_plane = Property("bool", False)
    custom_near_clipping_plane = Property("float32", 1.0)

    def _clamped(self, focal_mm):
        return min(max(focal_mm, self.lens_settings.min_focal_length), self.lens_settings.max_focal_length)

    def _changed(self):
        """The lens limits the focal length at once, so the order of edits matters."""
        self._values["current_focal_length"] = self._clamped(self.current_focal_length)


class CameraActor(Actor):
    camera_component = Property("CameraComponent", writable=False)


class CineCameraActor(CameraActor):
    _module = "CinematicCamera"
    _parts = (("camera_component", CineCameraComponent, "CameraComponent"),)

    def get_cine_camera_component(self):
        """The engine runs no function of an actor that is in no world, such as a spawnable's template."""
        return None if type(self._outer).__name__ == "LevelSequence" else self.camera_component
