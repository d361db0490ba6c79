"""The strict `unreal` module. Names and signatures follow the engine's generated stub and Epic's reference.

It holds only part of the engine's API, and whatever it lacks is an error. Import it after the engine's version is set.
"""

import types

from ..engine import engine
from . import assets, core, render_queue, strict  # noqa: F401 (render_queue declares the remaining classes)
from .content import add_content
from .levels import World, open_level

NOT_THE_ENGINES = {"Asset", "NumberChannel"}
PLUGIN_OF_NAME = {
    "MoviePipeline": "MovieRenderPipeline",
    "EXRCompressionFormat": "MovieRenderPipeline",
    "AntiAliasingMethod": "MovieRenderPipeline",
    "EditorAssetLibrary": "EditorScriptingUtilities",
    "MovieSceneScripting": "SequencerScripting",
    "MovieSceneSequenceExtensions": "SequencerScripting",
}


def start(level):
    """Load the project with `level` open, and return the module."""
    add_content()
    world = assets.find_asset(level)
    open_level(world if isinstance(world, World) else assets.find_asset("/Engine/Maps/Entry"))
    disabled = tuple(prefix for prefix, plugin in PLUGIN_OF_NAME.items() if plugin not in engine.plugins)
    module = types.ModuleType("unreal")
    for name, kind in strict.TYPES.items():
        if name not in NOT_THE_ENGINES and not name.startswith(disabled):
            setattr(module, name, kind)
    for member in (*core.FUNCTIONS, assets.load_asset, strict.Array, strict.Name, strict.EnumBase):
        setattr(module, member.__name__, member)
    return module
