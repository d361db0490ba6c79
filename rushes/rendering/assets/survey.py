"""Reading each file once, in full, to learn what it is and that it is sound."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field

from rushes.rendering.assets.characters import Character
from rushes.rendering.assets.clips import read_clip
from rushes.rendering.assets.credits import embedded_credit
from rushes.rendering.assets.faults import AssetError, reading_asset, require_at_most
from rushes.rendering.assets.folder import AssetFolder
from rushes.rendering.assets.gltf_file import GltfFile
from rushes.rendering.assets.memo import Memo
from rushes.rendering.assets.models import Model
from rushes.rendering.assets.skies import read_sky
from rushes.schemas.section import Section
from rushes.storage.files import file_sha256

MODEL_SUFFIXES = (".gltf", ".glb")
SKY_SUFFIXES = (".hdr", ".exr")
MAX_CLIPS = 1000


class ClipSummary(Section):
    index: int
    name: str
    duration_s: float


class Survey(Section):
    kind: Literal["character", "animations", "prop", "sky"]
    stamps: dict[str, list[int]] = Field(default_factory=dict)
    sha256: dict[str, str] = Field(default_factory=dict)
    """Of the file, and of the buffers and pictures that are used from beside it."""
    credit: dict[str, str] = Field(default_factory=dict)
    triangles: int = 0
    texture_bytes: int = 0
    bone_names: list[str] = Field(default_factory=list)
    bone_weights: dict[str, float] = Field(default_factory=dict)
    clips: list[ClipSummary] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    """With single animations."""


def survey(folder: AssetFolder, name: str) -> Survey:
    with reading_asset():
        memo = Memo("survey", str(folder.root), name)
        with suppress(AssetError):
            if (known := memo.recall(Survey)) and all(folder.stamp(file) == was for file, was in known.stamps.items()):
                return known
        if PurePosixPath(name).suffix.lower() in SKY_SUFFIXES:
            read_sky(folder.path(name))
            found, files = Survey(kind="sky"), [name]
        else:
            file = GltfFile(folder, name)
            found, files = _survey_model(Model(file)), sorted(file.used_files)
        stamps = {file: folder.stamp(file) for file in files}
        sha256 = {file: file_sha256(folder.path(file)) for file in files}
        return memo.keep(found.model_copy(update={"stamps": stamps, "sha256": sha256}))


def _survey_model(model: Model) -> Survey:
    document = model.file.document
    credit = embedded_credit(document.asset)
    if model.is_prop:
        model.prop_meshes()
        triangles, texture_bytes = model.reader.triangle_count, model.reader.finishes.texture_bytes
        return Survey(kind="prop", credit=credit, triangles=triangles, texture_bytes=texture_bytes)
    bone_weights = Character(model.rig()).bone_weights() if model.is_character else {}
    require_at_most(len(document.animations), MAX_CLIPS, "animations")
    clips, problems = [], []
    for index, animation in enumerate(document.animations):
        name = animation.name or f"animation{index}"
        try:
            clips.append(
                ClipSummary(index=index, name=name, duration_s=read_clip(model.file, model.hierarchy, index).duration_s)
            )
        except AssetError as error:
            problems.append(f"animation {name!r}: {error}")
    if problems and not clips:
        raise AssetError(problems[0])
    return Survey(
        kind="character" if model.is_character else "animations",
        credit=credit,
        bone_names=model.bone_names(),
        bone_weights=bone_weights,
        clips=clips,
        problems=problems,
    )
