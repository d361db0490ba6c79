"""Options of the track stage."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, StringConstraints, model_validator

from rushes.schemas.section import CommaSeparated, Section

FlameVersion: TypeAlias = Literal["flame-2020", "flame-2023", "flame-2023-no-jaw"]
_Assignment = Annotated[str, StringConstraints(pattern=r"^[\w.]+=.+$")]


class TrackConfig(Section):
    backend: Literal["landmarks", "pixel3dmm", "import"] = Field(
        default="landmarks",
        description="`landmarks` fits the default head on the CPU, `pixel3dmm` runs your checkout of it, "
        "and `import` reads tracks that were made elsewhere.",
    )
    field_of_view_deg: float = Field(
        default=18, ge=5, le=60, description="Field of view of the camera that `landmarks` assumes for a clip."
    )
    landmarker: Path | None = Field(
        default=None,
        description="Your `face_landmarker.task`: Face Landmarker v2 then finds the face's points, more slowly.",
    )
    min_confidence: float = Field(
        default=0.7, ge=0, le=1, description="A clip is rejected if the confidence of any frame is lower."
    )
    normal_quantiser: int = Field(
        default=19, ge=1, le=40, description="x264 quantiser of the normal maps. Lower is more exact."
    )
    pixel3dmm: Path | None = Field(default=None, description="Your checkout of Pixel3DMM, with its weights and FLAME.")
    pixel3dmm_python: Path | None = Field(
        default=None, description="The Python program of Pixel3DMM's environment, or that environment's folder."
    )
    pixel3dmm_settings: Annotated[tuple[_Assignment, ...], CommaSeparated] = Field(
        default=(), description="Changes to its `configs/tracking.yaml`, such as `iters=100,global_iters=1500`."
    )
    timeout_s: float = Field(default=7200, gt=0, description="How long Pixel3DMM may take over one clip.")
    import_from: Annotated[tuple[Path, ...], CommaSeparated] = Field(
        default=(), description="Folders to search for tracks, and for Pixel3DMM's crop files. Separated by commas."
    )
    import_fps: float | None = Field(
        default=None,
        gt=0,
        le=1000,
        description="The rate to which whole videos were converted before they were tracked. "
        "By default 25 for VHAP, and otherwise their own.",
    )
    flame: Annotated[tuple[Path, ...], CommaSeparated] = Field(
        default=(), description="For imported tracks: your FLAME file or folder, or a tracker's checkout, or several."
    )
    flame_version: FlameVersion | None = Field(
        default=None, description="The FLAME that tracks are fitted with. By default, the tracker's own choice."
    )

    @model_validator(mode="after")
    def _suits_backend(self) -> Self:
        needed = {"pixel3dmm": ("pixel3dmm", "pixel3dmm_python"), "import": ("import_from",)}
        for backend, names in needed.items():
            for name in names:
                if self.backend == backend and not getattr(self, name):
                    raise ValueError(f"track.backend={backend} needs track.{name}")
                if self.backend != backend and getattr(self, name):
                    raise ValueError(f"track.{name} is set, but has no effect without track.backend={backend}")
        if self.backend == "landmarks" and (self.flame or self.flame_version):
            raise ValueError("track.backend=landmarks fits the default head, not FLAME: use pixel3dmm or import")
        if self.backend == "pixel3dmm" and self.flame:
            raise ValueError("Pixel3DMM uses the FLAME files in its checkout: leave track.flame unset")
        if self.backend == "pixel3dmm" and self.flame_version == "flame-2023":
            raise ValueError("Pixel3DMM fits flame-2020 or flame-2023-no-jaw")
        return self
