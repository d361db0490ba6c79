"""Assets: finding, loading, making, saving and deleting them."""

from __future__ import annotations

import shutil

from ..engine import engine
from .core import SoftObjectPath
from .strict import Array, Class, Name, Object, Package, Property, StructBase, checked


class Asset(Object):
    """Not a name of the engine's: the common part of whatever lives in a package."""

    _suffix = ".uasset"
    _generated = False

    @property
    def _package(self):
        return self._outer.get_name()

    def _tags(self):
        return {}

    def _save(self):
        """Saved files hold text; the project's own are empty, which is how leftovers are told apart."""
        file = _file_of(self._package + self._suffix)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(type(self).__name__)
        if self._suffix == ".umap":
            engine.records.add("level_saved", level=self._package)
        else:
            engine.records.add("asset_saved", asset=self._package)
        return True


def add_asset(kind, package, **private):
    asset = engine.assets[package.lower()] = kind(Package(name=package), package.rpartition("/")[2])
    vars(asset).update({f"_{name}": value for name, value in private.items()})
    if asset._generated:
        _record_held()
    return asset


def find_asset(path):
    package, _, name = path.split("'")[-2 if "'" in path else 0].partition(".")
    asset = engine.assets.get(package.lower())
    return asset if asset and name.lower() in ("", asset.get_name().lower()) else None


def _record_held():
    engine.records.add("assets_held", assets=[asset._package for asset in engine.assets.values() if asset._generated])


def _file_of(path):
    return engine.project.parent / "Content" / path.removeprefix("/Game").lstrip("/")


def _under(folder, recursive=True):
    folder = str(folder).lower().rstrip("/") + "/"
    inside = ((path.removeprefix(folder), asset) for path, asset in engine.assets.items() if path.startswith(folder))
    return [asset for rest, asset in inside if recursive or "/" not in rest]


@checked
def load_asset(name: str):
    return find_asset(name)


class StaticMesh(Asset):
    pass


class Factory(Object):
    _makes = None


class TopLevelAssetPath(StructBase):
    package_name = Property("Name", "None")
    asset_name = Property("Name", "None")


def _class_path(kind):
    return TopLevelAssetPath(f"/Script/{kind._module}", kind.__name__)


class AssetData(StructBase):
    package_name = Property("Name", "None", writable=False)
    package_path = Property("Name", "None", writable=False)
    asset_name = Property("Name", "None", writable=False)
    asset_class_path = Property("TopLevelAssetPath", (), writable=False)
    asset_class = Property("Name", "None", writable=False)  # Left empty since 5.1.

    def is_valid(self):
        return not self.package_name.is_none()

    def get_asset(self):
        return find_asset(str(self.package_name))

    def get_tag_value(self, tag_name: Name):
        return self.get_asset()._tags().get(str(tag_name))

    def to_soft_object_path(self):
        return SoftObjectPath(f"{self.package_name}.{self.asset_name}")


def _data_of(asset):
    return AssetData(asset._package, *asset._package.rsplit("/", 1), _class_path(type(asset)))


class AssetRegistry(Object):
    """It answers in no useful order."""

    def is_loading_assets(self):
        return False

    def wait_for_completion(self):
        pass

    def search_all_assets(self, synchronous_search: bool):
        pass

    def scan_paths_synchronous(
        self, paths: Array[str], force_rescan: bool = False, ignore_deny_list_scan_filters: bool = False
    ):
        pass

    def get_assets_by_class(
        self, class_path_name: TopLevelAssetPath, search_sub_classes: bool = False
    ) -> Array[AssetData]:
        def fits(asset):
            kinds = type(asset).__mro__[: -2 if search_sub_classes else 1]
            return class_path_name in map(_class_path, kinds)

        return [_data_of(asset) for asset in reversed(engine.assets.values()) if fits(asset)]

    def get_assets_by_path(
        self, package_path: Name, recursive: bool = False, include_only_on_disk_assets: bool = False
    ) -> Array[AssetData]:
        return [_data_of(asset) for asset in reversed(_under(package_path, recursive))]

    def get_assets_by_package_name(
        self, package_name: Name, include_only_on_disk_assets: bool = False, skip_ar_filtered_assets: bool = True
    ) -> Array[AssetData]:
        asset = engine.assets.get(str(package_name).lower())
        return [_data_of(asset)] if asset else []


class AssetRegistryHelpers(Object):
    @staticmethod
    def get_asset_registry():
        return AssetRegistry()


class AssetTools(Object):
    def create_asset(
        self, asset_name: str, package_path: str, asset_class: Class, factory: Factory, calling_context: Name = "None"
    ):
        package = f"{package_path.rstrip('/')}/{asset_name}"
        is_valid = package.startswith("/Game/") and not set(package) & set("\\:*?\"<>|' ,.&!~@#")
        if not is_valid or find_asset(package) or factory is None or factory._makes is not asset_class._type:
            engine.log("LogAssetTools", f"Cannot create the asset {package}", "Error")
            return None
        return add_asset(asset_class._type, package, generated=True)


class AssetToolsHelpers(Object):
    @staticmethod
    def get_asset_tools():
        return AssetTools()


class EditorAssetLibrary(Object):
    """Every call fails while a render plays in the editor."""

    @staticmethod
    def does_asset_exist(asset_path: str):
        return not engine.refuses_while_playing() and find_asset(asset_path) is not None

    @staticmethod
    def does_directory_exist(directory_path: str):
        on_disk = directory_path.startswith("/Game") and _file_of(directory_path).is_dir()
        return not engine.refuses_while_playing() and (on_disk or bool(_under(directory_path)))

    @staticmethod
    def load_asset(asset_path: str):
        return None if engine.refuses_while_playing() else find_asset(asset_path)

    @staticmethod
    def list_assets(directory_path: str, recursive: bool = True, include_folder: bool = False) -> Array[str]:
        assets = [] if engine.refuses_while_playing() else _under(directory_path, recursive)
        return [asset.get_path_name() for asset in assets]

    @staticmethod
    def save_asset(asset_to_save: str, only_if_is_dirty: bool = True):
        return EditorAssetLibrary.does_asset_exist(asset_to_save) and find_asset(asset_to_save)._save()

    @staticmethod
    def save_loaded_asset(asset_to_save: Object, only_if_is_dirty: bool = True):
        return EditorAssetLibrary.save_asset(asset_to_save.get_path_name())

    @staticmethod
    def delete_asset(asset_path_to_delete: str):
        if not EditorAssetLibrary.does_asset_exist(asset_path_to_delete):
            return False
        asset = engine.assets.pop(find_asset(asset_path_to_delete)._package.lower())
        asset._gone = True
        _file_of(asset._package + asset._suffix).unlink(missing_ok=True)
        engine.records.add("asset_deleted", asset=asset._package)
        _record_held()
        return True

    @staticmethod
    def delete_directory(directory_path: str):
        if not directory_path.startswith("/Game") or not EditorAssetLibrary.does_directory_exist(directory_path):
            return False
        for asset in _under(directory_path):
            EditorAssetLibrary.delete_asset(asset._package)
        shutil.rmtree(_file_of(directory_path), ignore_errors=True)
        return True
