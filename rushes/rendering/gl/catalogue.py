"""What the built-in renderer can show. This needs no OpenGL."""

from pathlib import Path

from rushes.rendering.assets.library import AssetLibrary
from rushes.rendering.environments.catalogue import ENVIRONMENTS
from rushes.rendering.figures.catalogue import FIGURES
from rushes.schemas.scene_plan import Catalogue


def catalogue(assets_folder: Path | None) -> Catalogue:
    return catalogue_with(AssetLibrary(assets_folder) if assets_folder else None)


def catalogue_with(library: AssetLibrary | None) -> Catalogue:
    """The user's characters take the place of the built-in figures, if there are any."""
    if library is None:
        return Catalogue(environments=ENVIRONMENTS, characters=FIGURES)
    return Catalogue(environments=ENVIRONMENTS, characters=library.characters or FIGURES, skies=library.skies)
