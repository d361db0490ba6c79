"""Options of `rushes multicam --renderer unreal` and of `rushes doctor`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, StringConstraints, model_validator

from rushes.schemas.section import CommaSeparated, Section

PICTURE_OPTIONS = ("spatial_samples", "warm_up_frames", "console_variables")
"""The options that go to the editor with each scene. No other bears on a finished scene."""

_ContentPaths = Annotated[tuple[Annotated[str, StringConstraints(pattern="^/")], ...], CommaSeparated]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value)


class UnrealConfig(Section):
    editor: Path | None = Field(
        default=None, description="The `UnrealEditor-Cmd` program, or the folder that the engine is installed in."
    )
    project: Path | None = Field(default=None, description="Your `.uproject` file.")
    levels: _ContentPaths = Field(
        default=("/Game",), min_length=1, description="Levels to film in, or content folders of them."
    )
    content: _ContentPaths = Field(
        default=("/Game",), min_length=1, description="Content folders of the skeletal meshes and animations to use."
    )
    launch: Literal["headless", "open"] = Field(
        default="headless", description="`headless` starts editors; `open` uses one that is already open."
    )
    open_editor: str | None = Field(
        default=None, description="If several editors are open, the project name or node id of the one to use."
    )
    remote_endpoint: str = Field(
        default="239.0.0.1:6766",
        pattern=r"^\d{1,3}(\.\d{1,3}){3}:\d{1,5}$",
        description="Where open editors listen: the project's Multicast Group Endpoint.",
    )
    remote_bind_address: str = Field(
        default="127.0.0.1", description="The project's Multicast Bind Address. Discovery never leaves this host."
    )
    gpus: Annotated[tuple[NonNegativeInt, ...], _OneOrMore, CommaSeparated] = Field(
        default=(0,), min_length=1, description="Graphics adapters, separated by commas. Each gets a headless editor."
    )
    scenes_per_editor: int = Field(default=20, ge=1, description="A headless editor is restarted after this many.")
    start_timeout_s: float = Field(
        default=3600, gt=0, description="How long a headless editor may take to start. The first start builds shaders."
    )
    stall_timeout_s: float = Field(
        default=1800, gt=0, description="An editor that gives no answer, frame or progress for this long has hung."
    )
    retries: int = Field(default=1, ge=0, le=10, description="Further tries at a scene after a crash or a hang.")
    spatial_samples: int = Field(default=8, ge=1, le=256, description="Samples of each colour frame. Depth has one.")
    warm_up_frames: int = Field(
        default=32, ge=0, le=1000, description="Frames run before each camera's first, for light and cloth to settle."
    )
    console_variables: dict[str, float] = Field(
        default={}, description="Console variables to set while rendering, by name. Only in a config file."
    )
    arguments: Annotated[tuple[str, ...], _OneOrMore] = Field(
        default=(), description="Further command-line arguments for headless editors."
    )
    keep_frames: Path | None = Field(
        default=None, description="Render the EXR frames into this folder, one folder a scene, and keep them."
    )
    frames: Path | None = Field(
        default=None, description="Ingest this folder of rendered scenes, with no editor. It is never changed."
    )

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @model_validator(mode="after")
    def _one_source_of_frames(self) -> Self:
        if self.frames and self.keep_frames:
            raise ValueError("give `frames` to ingest or `keep_frames` to render, not both")
        return self
