"""A scene's raw frames, with all that is needed to ingest them on another machine."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from rushes.schemas.conventions import PLAN_MEMBER
from rushes.schemas.scene_plan import ScenePlan
from rushes.schemas.section import Section
from rushes.storage.files import atomic_path

RECEIPT_FILE = "render.json"
MAX_PLAN_BYTES = 20_000_000


class Receipt(Section):
    """Written once all the frames are there."""

    device: str = "Unreal Engine"
    order: str = ""
    """A digest of all that settled the pictures."""
    finished: str = ""


@dataclass(frozen=True)
class SceneFolder:
    path: Path

    def start(self, resolved: ScenePlan) -> None:
        """Frames of an earlier try must not pass for this one's."""
        self.remove()
        self._write(PLAN_MEMBER, resolved)

    def finish(self, device: str, order: str) -> None:
        self._write(RECEIPT_FILE, Receipt(device=device, order=order, finished=datetime.now(UTC).isoformat()))

    def disown(self) -> None:
        """The frames stay to be looked at, but will not be used."""
        (self.path / RECEIPT_FILE).unlink(missing_ok=True)

    def remove(self) -> None:
        if self.path.exists():
            self.disown()
            shutil.rmtree(self.path)

    def receipt(self) -> Receipt:
        try:
            return Receipt.model_validate_json(self._read(RECEIPT_FILE))
        except ValueError:
            return Receipt()

    def plan(self) -> ScenePlan:
        """Raises ValueError, naming the file, unless it holds a resolved plan."""
        try:
            plan = ScenePlan.model_validate_json(self._read(PLAN_MEMBER))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = " ".join([*map(str, problem["loc"]), problem["msg"]])
            raise ValueError(f"{self.path / PLAN_MEMBER}: not a scene plan: {cause}") from None
        lengths = [[len(path.camera_to_subject) for path in slot.paths] for slot in plan.cameras]
        if plan.placement is None or any(each != [plan.frames] for each in lengths):
            raise ValueError(f"{self.path / PLAN_MEMBER}: needs a placement, and one whole path for each camera")
        return plan

    def _read(self, name: str) -> str:
        file = self.path / name
        try:
            if file.stat().st_size > MAX_PLAN_BYTES:
                raise ValueError(f"{file}: larger than the limit of {MAX_PLAN_BYTES:,} bytes")
            return file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ValueError(f"{file}: {error.strerror}") from None

    def _write(self, name: str, content: Section) -> None:
        with atomic_path(self.path / name) as partial:
            partial.write_text(content.model_dump_json(), encoding="utf-8")
