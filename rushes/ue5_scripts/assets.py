"""Finding and loading the project's assets, and keeping ours apart from them."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import unreal

from .formats import JobError

GENERATED_ROOT = "/Game/RushesGenerated"

_Kind = TypeVar("_Kind")
_Asset = TypeVar("_Asset", bound=unreal.Object)
_Subsystem = TypeVar("_Subsystem", bound=unreal.EditorSubsystem)


def expect(value: object, kind: type[_Kind], what: str) -> _Kind:
    """The engine answers most failures with None and a line in the log."""
    if not isinstance(value, kind):
        found = "nothing" if value is None else f"a {type(value).__name__}"
        raise JobError(f"{what}: expected a {kind.__name__}, and the editor gave {found}")
    return value


def subsystem(kind: type[_Subsystem]) -> _Subsystem:
    return expect(unreal.get_editor_subsystem(kind), kind, "an editor subsystem")


def package_of(path: str) -> str:
    return path.partition(".")[0].rstrip("/")


def object_path(path: str) -> str:
    package = package_of(path)
    return f"{package}.{package.rpartition('/')[2]}"


def load(path: str, kind: type[_Asset]) -> _Asset:
    return expect(unreal.load_asset(object_path(path)), kind, path)


def find(class_name: str, places: Sequence[str]) -> list[str]:
    """The sorted packages of one of the engine's classes that are, or lie under, one of `places`. Loads nothing."""
    found = _registry().get_assets_by_class(unreal.TopLevelAssetPath("/Script/Engine", class_name)) or ()
    prefixes = tuple(f"{package_of(place)}/".lower() for place in places)
    packages = {str(asset.package_name) for asset in found}
    return sorted(package for package in packages if f"{package}/".lower().startswith(prefixes))


def exists(place: str) -> bool:
    """Whether it is an asset, or a folder with assets in it."""
    registry, name = _registry(), package_of(place)
    return bool(registry.get_assets_by_package_name(name) or registry.get_assets_by_path(name, recursive=True))


@contextmanager
def generated_folder() -> Iterator[str]:
    """Assets made here are never saved, so a crash leaves none, and editors that share a project never meet."""
    _remove_generated()  # Save All during a render would have left some.
    try:
        yield f"{GENERATED_ROOT}/Shoot_{uuid.uuid4().hex[:8]}"
    finally:
        _remove_generated()


def create(folder: str, name: str, kind: type[_Asset], factory: unreal.Factory) -> _Asset:
    asset = unreal.AssetToolsHelpers.get_asset_tools().create_asset(name, folder, kind, factory)
    return expect(asset, kind, f"creating {folder}/{name}")


def _remove_generated() -> None:
    library = unreal.EditorAssetLibrary
    if library.does_directory_exist(GENERATED_ROOT) and not library.delete_directory(GENERATED_ROOT):
        unreal.log_warning(f"rushes: could not delete {GENERATED_ROOT}; nothing in it needs saving")


def _registry() -> unreal.AssetRegistry:
    registry = unreal.AssetRegistryHelpers.get_asset_registry()
    registry.wait_for_completion()
    return registry
