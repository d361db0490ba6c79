"""Options of `rushes train`. The defaults are each paper's."""

from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from rushes.schemas.conventions import MULTICAM_KIND
from rushes.schemas.loader_config import WindowFrames
from rushes.schemas.sampling_config import SamplingConfig
from rushes.schemas.section import Section
from rushes.schemas.wan_names import WAN_1_3B, WAN_5B

Method: TypeAlias = Literal["vids", "depthdirector"]
Control: TypeAlias = Literal["normals", "uv", "grey", "landmarks"]
_Pairs = BeforeValidator(
    lambda value: (
        {name.strip(): weight for name, _, weight in (pair.partition("=") for pair in value.split(","))}
        if isinstance(value, str)
        else value
    )
)


class ModelConfig(Section):
    base: str = Field(default=WAN_1_3B, description="A Wan model: a short name, a hub name or a folder.")
    lora_rank: int | None = Field(default=None, ge=1, le=1024, description="Unset: train all of the transformer.")


class VidsModelConfig(ModelConfig):
    control: Control = Field(
        default="normals", description="ViDS: the control signal. All but `normals` are drawn from `track.npz`."
    )


class DepthDirectorModelConfig(ModelConfig):
    view: Literal["depth", "rgb"] = Field(
        default="depth", description="DepthDirector: what is warped. `rgb` needs a set built with `warp.rgb`."
    )
    content_stream: bool = Field(default=True, description="DepthDirector: attend to the source video's tokens.")
    view_width: int = Field(
        default=1024, ge=0, le=8192, description="DepthDirector: hidden width of the view projection. 0: linear."
    )


class DataConfig(Section):
    frames: WindowFrames = Field(default=49, description="Longest window, 4k+1.")
    batch_size: int = Field(default=8, ge=1, description="Windows in a step, over all ranks.")
    latents: bool | None = Field(default=None, description="Read what `rushes encode` cached. Unset: if it is there.")
    width: int | None = Field(default=None, ge=16, description="Of a centre crop. Unset: the loader's default.")
    height: int | None = Field(default=None, ge=16, description="Of that crop.")
    shrink: int = Field(default=1, ge=1, le=32, description="Make pictures this many times smaller, after the crop.")
    weights: Annotated[dict[str, NonNegativeFloat] | None, _Pairs] = Field(
        default=None, description="Each corpus's share, such as `hdtf=1,vfhq=2`."
    )
    pad: bool = Field(default=False, description="Fill an epoch's last batch with repeats, as a very small set needs.")
    workers: int = Field(default=2, ge=0, le=256, description="Loader threads of each rank.")
    accept_changes: bool = Field(
        default=False, description="Resume with a new epoch if the dataset or these options have changed."
    )

    @property
    def crop(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        if self.latents and self.shrink > 1:
            raise ValueError("cached latents cannot be shrunk")
        return self


class FlowConfig(Section):
    seed: int = Field(default=0, ge=0, lt=2**63, description="Of the order, the noise and the new weights.")
    shift: float = Field(default=5, gt=0, le=100, description="Higher trains more at high noise.")
    weighting: Literal["bell", "none"] = Field(default="bell", description="`bell` favours middling noise in the loss.")
    condition_dropout: float = Field(
        default=0.1, ge=0, lt=1, description="How often each guided condition is left out, apart from the others."
    )
    prefix_chance: float = Field(
        default=0.1, ge=0, le=1, description="How often a window's start is given without noise, as in sampling."
    )


class OptimiserConfig(Section):
    steps: int = Field(default=100_000, ge=1, description="In all. Raise it to train a finished run further.")
    learning_rate: float = Field(default=8e-5, gt=0, description="AdamW's.")
    later_from_step: int | None = Field(default=50_000, ge=0, description="The steps after which the rate changes.")
    later_learning_rate: float = Field(default=2e-5, gt=0, description="The rate from then on.")
    warmup_steps: int = Field(default=0, ge=0, description="Steps over which the rate rises from 0.")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's.")
    max_gradient_norm: float | None = Field(default=1, gt=0, description="Longer gradients are scaled down to this.")

    def rate_at(self, steps_done: int) -> float:
        is_later = self.later_from_step is not None and steps_done >= self.later_from_step
        rate = self.later_learning_rate if is_later else self.learning_rate
        return rate * min(1, (steps_done + 1) / max(self.warmup_steps, 1))


class SystemConfig(Section):
    device: Literal["cuda", "cpu"] | None = Field(default=None, description="Unset: CUDA, or the CPU for a tiny Wan.")
    parallel: Literal["ddp", "fsdp"] = Field(default="ddp", description="`fsdp` spreads the model over the ranks.")
    precision: Literal["bfloat16", "float32"] = Field(
        default="bfloat16", description="Of the arithmetic. Trained weights and their optimiser stay in float32."
    )
    micro_batch: int = Field(default=1, ge=1, description="Windows that a rank runs at once. The rest accumulate.")
    activation_checkpointing: bool = Field(default=True, description="Run each block twice, to save memory.")
    compile: bool = Field(default=False, description="Compile the transformer's blocks with `torch.compile`.")
    peak_tflops: float | None = Field(default=None, gt=0, description="Of a rank, for MFU. Known for common GPUs.")


class OutputConfig(Section):
    checkpoint_every: int = Field(default=1000, ge=1, description="Steps between checkpoints.")
    checkpoints_kept: int = Field(default=3, ge=1, description="Older ones are deleted.")
    print_every: int = Field(default=10, ge=1, description="Steps between printed lines. TensorBoard gets every step.")
    sample_every: int | None = Field(default=1000, ge=1, description="Steps between sample videos. Unset: none.")


class VidsConfig(Section):
    """Options of `rushes train vids`."""

    method: ClassVar[Method] = "vids"
    dataset_kind: ClassVar[str] = "portrait"

    model: VidsModelConfig = VidsModelConfig()
    data: DataConfig = DataConfig()
    flow: FlowConfig = FlowConfig()
    optimiser: OptimiserConfig = OptimiserConfig()
    system: SystemConfig = SystemConfig()
    output: OutputConfig = OutputConfig()
    sampling: SamplingConfig = SamplingConfig()


class DepthDirectorConfig(Section):
    """Options of `rushes train depthdirector`."""

    method: ClassVar[Method] = "depthdirector"
    dataset_kind: ClassVar[str] = MULTICAM_KIND

    model: DepthDirectorModelConfig = DepthDirectorModelConfig(base=WAN_5B, lora_rank=32)
    data: DataConfig = DataConfig(frames=81)
    flow: FlowConfig = FlowConfig(condition_dropout=0, prefix_chance=0.9)
    optimiser: OptimiserConfig = OptimiserConfig(steps=10_000, learning_rate=1e-4, later_from_step=None)
    system: SystemConfig = SystemConfig()
    output: OutputConfig = OutputConfig()
    sampling: SamplingConfig = SamplingConfig()


TrainConfig: TypeAlias = VidsConfig | DepthDirectorConfig
CONFIGS: dict[str, type[VidsConfig] | type[DepthDirectorConfig]] = {
    kind.method: kind for kind in (VidsConfig, DepthDirectorConfig)
}
