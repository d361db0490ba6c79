"""Options of `rushes animate` and `rushes recamera`."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.sampling_config import SamplingConfig
from rushes.schemas.section import CommaSeparated, Section
from rushes.schemas.track_config import TrackConfig


def _is_a_box(edges: tuple[float, ...]) -> tuple[float, ...]:
    if len(edges) != 4 or not (0 <= edges[0] < edges[2] <= 1 and 0 <= edges[1] < edges[3] <= 1):
        raise ValueError("expected left,top,right,bottom as shares of the picture, such as 0,0,0.5,1 for its left half")
    return edges


Part: TypeAlias = Annotated[tuple[float, ...], CommaSeparated, AfterValidator(_is_a_box)]


class SpanConfig(Section):
    start_s: float = Field(default=0, ge=0, description="Where in the video to start.")
    end_s: float | None = Field(default=None, gt=0, description="Where to stop. Unset: at its end.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s must be after start_s")
        return self


class LoadingConfig(Section):
    base: str | None = Field(default=None, description="Where the Wan model is now, if it has moved since training.")
    device: str | None = Field(
        default=None, pattern=r"^(cpu|cuda(:\d+)?)$", description="Such as `cuda:1`. Unset: a GPU if there is one."
    )


class ResultConfig(Section):
    crf: float = Field(default=16, ge=1, le=40, description="x264 rate factor. Lower is better and larger.")
    sound: bool = Field(default=True, description="Keep the video's sound.")
    overwrite: bool = Field(default=False, description="Replace an earlier result. An input is never replaced.")


class RetargetConfig(Section):
    pose: Literal["absolute", "relative"] = Field(
        default="absolute",
        description="`absolute` turns the head as the driver's is turned, as in the paper. `relative` starts from the "
        "portrait's own turn and adds the driver's changes.",
    )
    neutral_s: float | None = Field(
        default=None, ge=0, description="A time at which the driver's face is at rest. Unset: rest is estimated."
    )
    max_shift: float = Field(
        default=0.12, ge=0, le=1, description="How far the head may travel, in picture sides. More is scaled down."
    )
    crop: bool = Field(
        default=True, description="Crop the portrait as in training. Otherwise its central square is taken as it is."
    )
    portrait_part: Part | None = Field(
        default=None, description="The part of the portrait to use: left,top,right,bottom, each from 0 to 1."
    )
    driver_part: Part | None = Field(default=None, description="The same for the driving video.")
    min_confidence: float = Field(default=0.3, ge=0, le=1, description="A face tracked with less counts as lost.")
    max_gap_s: float = Field(default=1, ge=0, description="How long the driver's face may be lost at a time.")


class PathConfig(Section):
    trajectory: str = Field(
        default="orbit", min_length=1, description="A family of moves, `arc`, or a file; `--trajectory` sets it too."
    )
    mode: Literal["absolute", "relative"] = Field(
        default="absolute", description="The move is made from the first frame's camera, or from each frame's own."
    )
    side: Literal["right", "left"] = Field(default="right", description="The side to which a family's move sets off.")
    seed: int = Field(default=0, ge=0, description="Draws a family's amplitudes, from the ranges used in training.")
    extent: float = Field(default=1, gt=0, le=1, description="How much of the move is made.")
    easing: float = Field(default=0, ge=-5, le=5, description="Above 0 the move slows down; below, it speeds up.")
    yaw_deg: float = Field(default=30, ge=-180, le=180, description="`arc`: how far round the subject, to the right.")
    pitch_deg: float = Field(default=0, ge=-80, le=80, description="`arc`: how far up.")
    pivot_distance_m: float | None = Field(
        default=None, gt=0, description="How far ahead the point is that moves circle. Unset: found in the depth."
    )
    pick: str | None = Field(default=None, description="Of a file with several paths: a name, or a camera's number.")


class DepthConfig(Section):
    backend: Literal["transformers", "pi3", "files"] = Field(
        default="transformers", description="Where depth and the source's cameras come from."
    )
    model: str | None = Field(
        default=None,
        min_length=1,
        description="A Hugging Face name or a folder. Unset: Depth Anything V2 Small, or `yyfz233/Pi3` for `pi3`.",
    )
    pi3: Path | None = Field(default=None, description="Your checkout of Pi3. Unset: the installed package `pi3`.")
    file: Path | None = Field(
        default=None, description="For `files`: an .npy or .npz, a folder of .npy, or a dataset's `.depth.mkv`."
    )
    cameras: Path | None = Field(
        default=None, description="For `files`: an .npz of `intrinsics` and `camera_to_world`. Unset: a still camera."
    )
    field_of_view_deg: float = Field(
        default=70, ge=5, le=150, description="Across the video's longer side, where nothing else gives the lens."
    )
    subject_distance_m: float = Field(
        default=2, ge=0.2, le=20, description="Depth of unknown scale is scaled to put the subject this far away."
    )

    @model_validator(mode="after")
    def _suits_backend(self) -> Self:
        users = {"pi3": ("pi3",), "file": ("files",), "cameras": ("files",), "model": ("transformers", "pi3")}
        for name, backends in users.items():
            if getattr(self, name) and self.backend not in backends:
                raise ValueError(f"depth.{name} is set, but has no effect without depth.backend={backends[0]}")
        if self.backend == "files" and not self.file:
            raise ValueError("depth.backend=files needs depth.file")
        return self


class GenerationConfig(Section):
    source: SpanConfig = SpanConfig()
    caption: CaptionConfig = CaptionConfig()
    model: LoadingConfig = LoadingConfig()
    sampling: SamplingConfig = SamplingConfig()
    output: ResultConfig = ResultConfig()


class AnimateConfig(GenerationConfig):
    """Options of `rushes animate`."""

    animate: RetargetConfig = RetargetConfig()
    track: TrackConfig = TrackConfig()


class RecameraConfig(GenerationConfig):
    """Options of `rushes recamera`."""

    camera: PathConfig = PathConfig()
    depth: DepthConfig = DepthConfig()
