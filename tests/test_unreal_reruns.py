"""What a later or a second job may do to an Unreal job's scenes and editor."""

import shutil
import sys

import pytest

import rushes
from rushes.rendering.unreal.launching import started_editor
from rushes.schemas.errors import SetupError, UsageError
from rushes.schemas.unreal_config import UnrealConfig
from tests.test_unreal_command import FIRST, build
from tests.unreal_standin import StandIn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in editor is a Linux program")


@pytest.mark.full
def test_other_picture_options_or_levels_do_not_replace_stored_scenes(tmp_path):
    ue, out = StandIn(tmp_path / "ue"), tmp_path / "set"
    build(out, ue, 1, "unreal.levels=/Game/Maps/Hall")
    with pytest.raises(UsageError, match=r"unreal\.spatial_samples was 8, not 1"):
        build(out, ue, 1, "unreal.levels=/Game/Maps/Hall", "unreal.spatial_samples=1")
    with pytest.raises(UsageError, match="was in /Game/Maps/Hall, not /Game/Maps/Courtyard"):
        build(out, ue, 1, "unreal.levels=/Game/Maps/Courtyard")
    assert rushes.open_dataset(out)[0].row["environment"] == "/Game/Maps/Hall"


@pytest.mark.full
def test_a_scene_that_failed_the_check_is_rendered_again_once_its_frames_are_deleted(tmp_path):
    ue, out = StandIn(tmp_path / "ue"), tmp_path / "set"

    def renders_so_far():
        assert [span.stage for span in build(out, ue, 1, "check.min_mask_coverage=1").rejected] == ["check"]
        return len(ue.events("render"))

    first = renders_so_far()
    assert renders_so_far() == first
    shutil.rmtree(out / "work/unreal/frames" / FIRST)
    assert renders_so_far() == 2 * first > 0


def test_a_second_job_cannot_take_an_open_editor(tmp_path):
    with StandIn(tmp_path / "ue").open_editor() as editor:
        config = UnrealConfig(launch="open", remote_endpoint=f"127.0.0.1:{editor.port}")
        with started_editor(config, tmp_path / "first") as first:
            with pytest.raises(SetupError, match="Another rushes job"), started_editor(config, tmp_path / "second"):
                pass
            assert first.ask({"kind": "describe"})["ok"]
        with started_editor(config, tmp_path / "third") as third:
            assert third.description["ok"]
