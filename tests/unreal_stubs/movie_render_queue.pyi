# The parts of Movie Render Queue that the scripts use, which `unreal-stub` lacks. It is appended to that stub, whose
# names it relies on. Written from Epic's Python API pages; where 5.3 and 5.6 differ, both spellings are here.
# ruff: noqa: F821

class AntiAliasingMethod(EnumBase):
    AAM_NONE: AntiAliasingMethod

class EXRCompressionFormat(EnumBase):
    PIZ: EXRCompressionFormat
    ZIP: EXRCompressionFormat

class MoviePipelineSetting(Object): ...
class MoviePipelineGameOverrideSetting(MoviePipelineSetting): ...

class MoviePipelineOutputSetting(MoviePipelineSetting):
    output_directory: DirectoryPath
    file_name_format: str
    output_resolution: IntPoint
    override_existing_output: bool
    zero_pad_frame_numbers: int

class MoviePipelineImageSequenceOutput_EXR(MoviePipelineSetting):
    compression: EXRCompressionFormat
    multilayer: bool

class MoviePipelineAntiAliasingSetting(MoviePipelineSetting):
    spatial_sample_count: int
    temporal_sample_count: int
    override_anti_aliasing: bool
    anti_aliasing_method: AntiAliasingMethod
    engine_warm_up_count: int
    render_warm_up_count: int
    render_warm_up_frames: bool
    use_camera_cut_for_warm_up: bool

class MoviePipelineConsoleVariableSetting(MoviePipelineSetting):
    def add_or_update_console_variable(self, name: str, value: float) -> bool: ...

class MoviePipelinePostProcessPass(StructBase):
    enabled: bool
    material: MaterialInterface
    high_precision_output: bool  # Newer engines only.
    # Keywords only, since the order of the arguments changed.
    def __init__(self, *, enabled: bool = ..., material: MaterialInterface = ...) -> None: ...

class MoviePipelineDeferredPassBase(MoviePipelineSetting):
    additional_post_process_materials: MutableSequence[MoviePipelinePostProcessPass]
    disable_multisample_effects: bool
    use32_bit_post_process_materials: bool  # Older engines only.

class MoviePipelinePrimaryConfig(Object):
    def find_or_add_setting_by_class(self, class_: type[MoviePipelineSetting]) -> MoviePipelineSetting: ...

class MoviePipelineExecutorJob(Object):
    job_name: str
    map: SoftObjectPath
    sequence: SoftObjectPath
    def get_configuration(self) -> MoviePipelinePrimaryConfig: ...

class MoviePipelineQueue(Object):
    def allocate_new_job(self, job_type: type[MoviePipelineExecutorJob]) -> MoviePipelineExecutorJob: ...
    def delete_all_jobs(self) -> None: ...

class OnMoviePipelineExecutorFinished:
    def add_callable_unique(self, callable: Callable[[MoviePipelineExecutorBase, bool], None]) -> None: ...

class MoviePipelineExecutorBase(Object):
    def execute(self, pipeline_queue: MoviePipelineQueue) -> None: ...
    @property
    def on_executor_finished_delegate(self) -> OnMoviePipelineExecutorFinished: ...

class MoviePipelinePIEExecutor(MoviePipelineExecutorBase): ...

class MoviePipelineQueueSubsystem(EditorSubsystem):
    def is_rendering(self) -> bool: ...
    def render_queue_instance_with_executor_instance(
        self, queue: MoviePipelineQueue, executor: MoviePipelineExecutorBase
    ) -> None: ...
