"""The editor's scripts are checked against its API as text, since no test has a real editor."""

import ast
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest

from tests.unreal_standin import StandIn
from tests.unreal_stubs import dumped_classes, installed_dump, repaired_stub

FOLDER = Path(__file__).parents[1] / "rushes/ue5_scripts"
SCRIPTS = sorted(FOLDER.glob("*.py"))
ADDED_AFTER_3_9 = {"tomllib"}
MISTAKES = [
    "unreal.LevelSequence().add_master_track(unreal.MovieSceneCameraCutTrack)",
    "unreal.LevelSequence().set_playback_end(1.5)",
    "unreal.CineCameraActor().get_cine_camera_component().filmback.sensor_widht = 36",
    "unreal.SkeletalMeshActor().skeletal_mesh_component.set_skeletal_mesh_asset('/Game/Mesh')",
    "unreal.Vector(x=1, w=2)",
    "unreal.MoviePipelinePostProcessPass(True, unreal.Material())",
    "unreal.MoviePipelineOutputSetting().output_directory = '/frames'",
]


@pytest.fixture(scope="module")
def dump():
    try:
        return installed_dump()
    except PackageNotFoundError:
        pytest.skip("the package unreal-stub is not installed")


def parsed(script):
    return ast.parse(script.read_text(encoding="utf-8"), feature_version=(3, 9))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_script_is_python_3_9_and_imports_only_what_the_editor_has(script):
    tree = parsed(script)
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level <= 1
            modules |= set() if node.level else {node.module.partition(".")[0]}
    assert modules <= sys.stdlib_module_names - ADDED_AFTER_3_9 | {"unreal"}

    # `int | None` parses on 3.9, but fails there if it is evaluated.
    annotations = [getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")]
    has_union = any(isinstance(node, ast.BitOr) for note in annotations if note for node in ast.walk(note))
    assert "__future__" in modules or not has_union


def test_the_scripts_fit_the_editors_api_and_mistakes_would_not(dump, tmp_path):
    shutil.copytree(FOLDER, tmp_path / "scripts")
    mistakes = "\n".join(["import unreal", *MISTAKES])
    (tmp_path / "mistakes.py").write_text(mistakes)
    sources = "".join(script.read_text(encoding="utf-8") for script in SCRIPTS)
    (tmp_path / "unreal.pyi").write_text(repaired_stub(dump, sources + mistakes), encoding="utf-8")

    # A class that the stub lost would be Any, and pass whatever is done with it.
    options = [
        "--strict",
        "--disallow-any-unimported",
        "--no-site-packages",
        "--config-file=",
        "--cache-dir",
        os.devnull,
    ]
    command = [sys.executable, "-m", "mypy", *options, "scripts", "mistakes.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    faults = set(re.findall(r"^(\S+):(\d+): error", report.stdout, flags=re.MULTILINE))
    assert faults == {("mistakes.py", str(line + 2)) for line in range(len(MISTAKES))}, report.stdout + report.stderr


def test_properties_that_are_named_in_strings_exist(dump):
    owners = {
        "additive_anim_type": ["AnimSequence"],
        "rate_scale": ["AnimSequenceBase"],
        "skeleton": ["AnimationAsset", "SkeletalMesh"],
        "shading_model": ["Material"],
        "constant": ["MaterialExpressionConstant3Vector"],
    }
    sources = "".join(script.read_text(encoding="utf-8") for script in SCRIPTS)
    assert set(re.findall(r'[gs]et_editor_property\(\s*"(\w+)"', sources)) == set(owners)
    classes = dumped_classes(dump)
    assert [
        (name, kind) for name, kinds in owners.items() for kind in kinds if f"``{name}``" not in classes[kind]
    ] == []


def test_the_installed_dump_does_not_shadow_the_stand_in(dump, tmp_path):
    log = StandIn(tmp_path, version="5.3").run_python(
        "import unreal; print('is ' + unreal.SystemLibrary.get_engine_version())"
    )
    assert "is 5.3." in log
