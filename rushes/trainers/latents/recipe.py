"""All that a cache's tensors depend on, apart from the samples."""

from collections.abc import Mapping
from typing import Any

from rushes.schemas.errors import UsageError
from rushes.schemas.loader_config import whole_latents
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.section import Section

TEXT = "text"


class Recipe(Section):
    models: dict[str, ModelVersion]
    frames: int
    windows: int | None
    augmentations: int
    crop: tuple[int, int] | None
    signals: tuple[str, ...]
    seed: int

    def essence(self) -> dict[str, Any]:
        """A model is known by its weights, and not by where they lie."""
        revisions = {role: model.revision for role, model in self.models.items()}
        return revisions | self.model_dump(mode="json", exclude={"models"})

    def window_ranges(self, sample_frames: int) -> list[range]:
        """The autoencoder is causal, so each is encoded by itself. The first begins at frame 0."""
        frames = whole_latents(min(self.frames, sample_frames))
        spare = sample_frames - frames
        # Less than a quarter of a window is not worth another.
        count = min(self.windows or 1 - (frames // 4 - spare) // frames, spare + 1)
        starts = (spare * number // max(count - 1, 1) for number in range(count))
        return [range(start, start + frames) for start in starts]

    def check_models(self, models: Mapping[str, ModelVersion], root: object) -> None:
        for role, ours in self.models.items():
            if (theirs := models.get(role)) and theirs.revision != ours.revision:
                raise UsageError(
                    f"The latents of {root} were made with the {role} of {ours.name} ({ours.revision}), not of "
                    f"{theirs.name} ({theirs.revision}). To replace them: rushes encode --set encode.replace=true"
                )


def tensor_name(signal: str, camera: int, start: int, augmentation: int = 0) -> str:
    """Within a sample. `start` is a window's first frame, or the reference frame."""
    if signal == "source":  # All of a scene's pairs share it.
        signal, camera = "video", 0
    return f"cam{camera:02d}.{signal}.{start}.{augmentation}"
