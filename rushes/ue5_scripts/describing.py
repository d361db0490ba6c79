"""What this editor is, and whether it can render."""

import os
import platform

import unreal

from . import assets, levels, render_queue
from .formats import PROTOCOL, DescribeJob, Findings

PLUGIN_CLASSES = {
    "PythonScriptPlugin": "PythonScriptLibrary",
    "MovieRenderPipeline": "MoviePipelinePIEExecutor",
    "SequencerScripting": "MovieSceneSequenceExtensions",
    "EditorScriptingUtilities": "EditorAssetLibrary",
}
"""A class that each plugin brings."""


def describe(job: DescribeJob) -> Findings:
    plugins = {plugin: hasattr(unreal, name) for plugin, name in PLUGIN_CLASSES.items()}
    problems = [f"the plugin {plugin} is not enabled" for plugin, is_on in plugins.items() if not is_on]
    if plugins["MovieRenderPipeline"]:
        problems += render_queue.problems()
    return {
        "protocol": PROTOCOL,
        "pid": os.getpid(),
        "engine_version": unreal.SystemLibrary.get_engine_version(),
        "python_version": platform.python_version(),
        "project_file": unreal.Paths.convert_relative_path_to_full(unreal.Paths.get_project_file_path()),
        "plugins": plugins,
        "depth_32_bit": render_queue.depth_32_bit_switch() if plugins["MovieRenderPipeline"] else None,
        "missing_assets": [place for place in job.get("assets", []) if not assets.exists(place)],
        "unsaved": levels.unsaved_packages(),
        "problems": problems,
    }
