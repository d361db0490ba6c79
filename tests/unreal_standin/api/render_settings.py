"""Movie Render Queue's settings, with the engine's defaults."""

from __future__ import annotations

from ..engine import engine
from .assets import find_asset
from .content import DEPTH_MATERIAL, MOTION_MATERIAL
from .strict import Array, Class, Object, Property, StructBase, declare_enum

AntiAliasingMethod = declare_enum("AntiAliasingMethod", "AAM_NONE AAM_FXAA AAM_TEMPORAL_AA AAM_MSAA AAM_TSR")
EXRCompressionFormat = declare_enum("EXRCompressionFormat", "NONE PIZ ZIP DWAA DWAB")
MoviePipelineShutterTiming = declare_enum("MoviePipelineShutterTiming", "FRAME_OPEN FRAME_CENTER FRAME_CLOSE")
MoviePipelineTextureStreamingMethod = declare_enum("MoviePipelineTextureStreamingMethod", "NONE DISABLED FULLY_LOAD")


class MoviePipelineSetting(Object):
    _module = "MovieRenderPipelineCore"


class MoviePipelineOutputSetting(MoviePipelineSetting):
    output_directory = Property("DirectoryPath", ("{project_dir}/Saved/MovieRenders/",))
    file_name_format = Property("str", "{sequence_name}.{frame_number}")
    output_resolution = Property("IntPoint", (1920, 1080))
    override_existing_output = Property("bool", True)
    zero_pad_frame_numbers = Property("int", 4)
    frame_number_offset = Property("int", 0)
    handle_frame_count = Property("int", 0)
    output_frame_step = Property("int", 1)
    use_custom_playback_range = Property("bool", False)
    custom_start_frame = Property("int", 0)
    custom_end_frame = Property("int", 0)
    flush_disk_writes_per_shot = Property("bool", False)


class MoviePipelinePostProcessPass(StructBase):
    enabled = Property("bool", False)
    if engine.is_5_6:
        name = Property("str", "")
    material = Property("MaterialInterface")
    if engine.is_5_6:
        high_precision_output = Property("bool", False)


class MoviePipelineDeferredPassBase(MoviePipelineSetting):
    disable_multisample_effects = Property("bool", False)
    additional_post_process_materials = Property("Array[MoviePipelinePostProcessPass]", ())
    if not engine.is_5_6:
        use32_bit_post_process_materials = Property("bool", False)

    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        materials = map(find_asset, (DEPTH_MATERIAL, MOTION_MATERIAL))
        self.additional_post_process_materials = [MoviePipelinePostProcessPass(material=each) for each in materials]


class MoviePipelineImageSequenceOutput_EXR(MoviePipelineSetting):
    compression = Property("EXRCompressionFormat", EXRCompressionFormat.PIZ)
    multilayer = Property("bool", True)


class MoviePipelineAntiAliasingSetting(MoviePipelineSetting):
    spatial_sample_count = Property("int", 1)
    temporal_sample_count = Property("int", 1)
    override_anti_aliasing = Property("bool", False)
    anti_aliasing_method = Property("AntiAliasingMethod", AntiAliasingMethod.AAM_NONE)
    render_warm_up_count = Property("int", 32)
    use_camera_cut_for_warm_up = Property("bool", False)
    engine_warm_up_count = Property("int", 0)
    render_warm_up_frames = Property("bool", False)


class MoviePipelineCameraSetting(MoviePipelineSetting):
    shutter_timing = Property("MoviePipelineShutterTiming", MoviePipelineShutterTiming.FRAME_CENTER)


class MoviePipelineConsoleVariableSetting(MoviePipelineSetting):
    _variables = {}  # noqa: RUF012

    def add_or_update_console_variable(self, name: str, value: float):
        self._variables = {**self._variables, name: value}
        return True


class MoviePipelineGameOverrideSetting(MoviePipelineSetting):
    cinematic_quality_settings = Property("bool", True)
    texture_streaming = Property("MoviePipelineTextureStreamingMethod", MoviePipelineTextureStreamingMethod.DISABLED)
    use_lod_zero = Property("bool", True)
    use_high_quality_shadows = Property("bool", True)
    flush_grass_streaming = Property("bool", True)


class MoviePipelinePrimaryConfig(Object):
    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._settings = {MoviePipelineOutputSetting: MoviePipelineOutputSetting(self)}

    def _or_default(self, kind):
        return self._settings.get(kind) or kind(self)

    def find_or_add_setting_by_class(
        self, class_: Class, include_disabled_settings: bool = False, exact_match: bool = False
    ):
        if not issubclass(class_._type, MoviePipelineSetting):
            raise TypeError(f"Cannot nativize '{class_.get_name()}' as 'Class' of 'MoviePipelineSetting'")
        return self._settings.setdefault(class_._type, class_._type(self))

    def find_setting_by_class(self, class_: Class, include_disabled_settings: bool = False, exact_match: bool = False):
        return self._settings.get(class_._type)

    def get_all_settings(
        self, include_disabled_settings: bool = False, include_transient_settings: bool = False
    ) -> Array[MoviePipelineSetting]:
        return list(self._settings.values())

    def remove_setting(self, setting: MoviePipelineSetting):
        self._settings.pop(type(setting), None)
