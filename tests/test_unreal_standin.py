"""The stand-in is strict, keeps the engine's traps and injects its faults, or passing in it would mean little."""

import json
import re
import textwrap

import numpy as np
import OpenEXR
import pytest

from tests.test_unreal_scripts import COURTYARD, DEPTH, FACING_THE_MIDDLE, read, shoot
from tests.unreal_standin import StandIn
from tests.unreal_standin.mailbox import EditorDied, serving

PRELUDE = """
import json, unreal
from unreal import *
sequence = AssetToolsHelpers.get_asset_tools().create_asset("Shot", "/Game/T", LevelSequence, LevelSequenceFactoryNew())
binding = sequence.add_spawnable_from_class(CineCameraActor)
camera = binding.get_object_template().camera_component
"""
# A camera that slides along the courtyard between two keys, rendered with every setting left at its default.
CARELESS_RENDER = """
section = binding.add_track(MovieScene3DTransformTrack).add_section()
section.set_range(0, 5)
x, y, z = section.get_all_channels()[:3]
y.add_key(FrameNumber(0), 0)
y.add_key(FrameNumber(4), 64)
z.add_key(FrameNumber(0), 100)
cut = sequence.add_track(MovieSceneCameraCutTrack).add_section()
cut.set_range(0, 3)
cut.set_camera_binding_id(sequence.get_binding_id(binding))
queues = get_editor_subsystem(MoviePipelineQueueSubsystem)
job = queues.get_queue().allocate_new_job(MoviePipelineExecutorJob)
job.sequence, job.map = SoftObjectPath("/Game/T/Shot.Shot"), SoftObjectPath("/Game/Maps/Courtyard.Courtyard")
setting = job.get_configuration().find_or_add_setting_by_class
setting(MoviePipelineOutputSetting).output_resolution = IntPoint(64, 36)
setting(MoviePipelineImageSequenceOutput_EXR)
passes = setting(MoviePipelineDeferredPassBase).additional_post_process_materials
depth = passes[0]
depth.enabled = True
passes[0] = depth
executor = queues.render_queue_with_executor(MoviePipelinePIEExecutor)
executor.on_executor_finished_delegate.add_callable(lambda executor, success: SystemLibrary.quit_editor())
"""


def outcomes(standin, lines):
    """What each line leaves in `result`, or the name of the error that it raises."""
    runner = f"""
        found = []
        for line in {list(lines)!r}:
            try:
                result = "accepted"
                exec(line)
                found.append(result)
            except Exception as error:
                found.append(type(error).__name__)
        log("FOUND " + json.dumps(found))
    """
    log = standin.run_python(PRELUDE + textwrap.dedent(runner))
    return dict(zip(lines, json.loads(re.search("FOUND (.*)", log)[1]), strict=True))


@pytest.mark.parametrize("version", ["5.3", "5.6"])
def test_unknown_names_properties_and_types_are_rejected(tmp_path, version):
    expected = {
        "unreal.CineCamera": "AttributeError",
        "camera.focal_length = 20": "AttributeError",
        "camera.set_editor_property('focal_length', 20)": "Exception",
        "camera.current_focal_length = '20'": "TypeError",
        "camera.filmback = camera.lens_settings": "TypeError",
        "CameraFocusSettings(focus_method=3)": "TypeError",
        "CameraFocusMethod.DISABLED": "AttributeError",
        "Rotator(heading=1)": "TypeError",
        "sequence.set_playback_end(2.5)": "TypeError",
        "sequence.set_playback_end(frame=2)": "TypeError",
        "sequence.add_track(CineCameraActor)": "TypeError",
        "load_asset('/Game/Animations/Wave').skeleton": "AttributeError",
        "load_asset('/Game/Characters/SKM_Tall').skeleton = None": "Exception",
        "MoviePipelinePIEExecutor().on_executor_finished_delegate.add_callable(lambda *arguments: 0)": "TypeError",
        "camera.mobility = ComponentMobility.STATIC": "AttributeError",
        "json.dumps(Name('x'))": "TypeError",
        "json.dumps(sequence.get_tracks())": "TypeError",
        "import rushes": "ModuleNotFoundError",
        "import cv2": "ModuleNotFoundError",
    }
    assert outcomes(StandIn(tmp_path, version), expected) == expected


def test_the_two_apis_differ_as_the_engines_do(tmp_path):
    only_in = {
        "sequence.add_master_track": "5.3",
        "unreal.SequenceTimeUnit": "5.3",
        "MoviePipelineDeferredPassBase().use32_bit_post_process_materials": "5.3",
        "MovieSceneSkeletalAnimationParams(play_rate=2.0)": "5.3",
        "MoviePipelinePostProcessPass(True, load_asset('/Game/None'))": "5.3",
        "unreal.MovieSceneTimeUnit": "5.6",
        "MoviePipelinePostProcessPass().high_precision_output": "5.6",
        "LevelSequenceEditorSubsystem.add_spawnable_from_class": "5.6",
    }
    for version in ("5.3", "5.6"):
        found = outcomes(StandIn(tmp_path / version, version), only_in)
        assert {line for line in found if found[line] == "accepted"} == {
            line for line in only_in if only_in[line] == version
        }


def test_values_keep_the_engines_traps(tmp_path):
    trace = (
        "level = LevelEditorSubsystem().load_level('/Game/Maps/Courtyard'); hit = SystemLibrary.line_trace_single("
        "UnrealEditorSubsystem().get_editor_world(), (0, 0, 50), (0, 0, {}), TraceTypeQuery(0), True, [], "
        "DrawDebugTrace.NONE); result = {}"
    )
    expected = {
        "result = Rotator(10, 20, 30).roll": 10,
        "result = binding.get_object_template().get_cine_camera_component()": None,
        "camera.filmback.sensor_width = 50; result = round(camera.filmback.sensor_width, 2)": 23.76,
        "passes = MoviePipelineDeferredPassBase().additional_post_process_materials; "
        "passes[0].enabled = True; result = passes[0].enabled": False,
        "camera.current_focal_length = 2; result = camera.current_focal_length": 4,
        trace.format(500, "hit"): None,
        trace.format(-50, "hit.distance"): "AttributeError",
        trace.format(-50, "hit.to_tuple()[2:4]"): [0.5, 50],
    }
    assert outcomes(StandIn(tmp_path), expected) == expected


def test_a_render_is_lost_unless_the_script_keeps_the_editor_alive(tmp_path):
    standin = StandIn(tmp_path)
    assert "LogExit: Exiting." in standin.run_python(PRELUDE + CARELESS_RENDER)
    assert not standin.events("python_error") and not list(tmp_path.rglob("*.exr"))


def test_default_settings_give_eased_keys_and_blended_half_float_depth(tmp_path):
    standin = StandIn(tmp_path)
    standin.run_python(PRELUDE + CARELESS_RENDER + "EditorPythonScripting.set_keep_python_script_alive(True)")
    files = sorted(standin.project.parent.glob("Saved/MovieRenders/*"))
    assert [file.name for file in files] == ["Shot.0000.exr", "Shot.0001.exr", "Shot.0002.exr"]
    frame = OpenEXR.File(str(files[1]), separate_channels=True)
    assert frame.header()["unreal/camera/curPos/y"] == "10.0"  # A linear key would give 16.
    assert frame.channels()[DEPTH].pixels.dtype == np.float16
    assert standin.leftover_assets == ["/Game/T/Shot"]

    # The floor's true depth at a pixel's centre is known, and the mean of jittered samples is not that.
    focal_px, rows_below_horizon = 64 * 35 / 23.76, 12.5
    sampled = [100 * focal_px / (rows_below_horizon + jitter) for jitter in (-0.2475, 0.2475)]
    assert frame.channels()[DEPTH].pixels[30, 20] == np.float16(np.mean(sampled))


def test_saved_levels_are_recorded(tmp_path):
    standin = StandIn(tmp_path)
    standin.run_python(PRELUDE + f"s = LevelEditorSubsystem(); s.load_level('{COURTYARD}'); s.save_current_level()")
    assert standin.saved_levels == [COURTYARD]


def render(mailbox, folder):
    mailbox.post("render", level=COURTYARD, actors=[], **shoot(folder, [[FACING_THE_MIDDLE] * 3]))


def test_faults_in_the_frames_strike_as_often_as_asked(tmp_path):
    standin = StandIn(tmp_path)
    standin.inject("black_frame")
    standin.inject("half_depth", times=None, matching="always")
    standin.inject("missing_frames", after=3)
    with serving(standin) as mailbox:
        for folder in ("first", "always 1", "always 2"):
            render(mailbox, tmp_path / folder)
            assert mailbox.result()["files"] == (4 if folder == "always 1" else 6)
    assert [read(tmp_path / "first", 0, frame)[0].any() for frame in range(3)] == [True, False, True]
    assert read(tmp_path / "always 2", 0, 1)[0].any()
    depths = [read(tmp_path / folder, 0, 0)[1].dtype for folder in ("first", "always 1", "always 2")]
    assert depths == [np.float32, np.float16, np.float16]


def test_faults_of_the_process_are_counted_across_launches(tmp_path):
    standin = StandIn(tmp_path)
    for fault in ("crash", "crash_on_quit"):
        standin.inject(fault)
    standin.inject("hang", matching="stuck")
    with serving(standin) as mailbox, pytest.raises(EditorDied):
        render(mailbox, tmp_path / "crashed")
        mailbox.result()
    assert "Critical error" in standin.log.read_text() and len(list(tmp_path.glob("crashed/*/*.exr"))) == 1
    with serving(standin) as mailbox:
        render(mailbox, tmp_path / "good")
        assert mailbox.result()["files"] == 6
        mailbox.ask("stop")
        assert mailbox.process.wait(30) != 0
    with serving(standin) as mailbox:
        render(mailbox, tmp_path / "stuck")
        while not list(tmp_path.glob("stuck/*/*.exr")):
            with pytest.raises(TimeoutError):
                mailbox.result(timeout_s=0.1)
        with pytest.raises(TimeoutError):
            mailbox.result(timeout_s=0.5)
    assert [event["name"] for event in standin.events("fault")] == ["crash", "crash_on_quit", "hang"]
    assert len(standin.launches) == 3
