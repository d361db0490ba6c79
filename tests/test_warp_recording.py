"""Recording ray-traced scenes, sound and with planted faults."""

from functools import cache

import numpy as np
import pytest

from rushes.geometry.depth_codes import decode_depth, encode_depth
from rushes.geometry.warp import Camera, SourceFrame, Warper
from rushes.media.clip_reader import clip_shape, read_frames
from rushes.media.lossless import grey_shape, read_grey_frames
from rushes.rendering.recording import scene_recorder
from rushes.rendering.recording.scene_recorder import record_scene
from rushes.rendering.renderer import View
from rushes.schemas.warp_config import CheckConfig, WarpConfig
from tests.warp_scenes import ball, box, lens, looking, orbit, rays, trace, yard

SIZE, FRAMES = (160, 96), 10
LENS = lens(*SIZE)
PATHS = {
    "still": lambda t: orbit(0),
    "aside": lambda t: orbit(25),
    "drift": lambda t: orbit(-8 * t),
    "arc": lambda t: orbit(30 * t, height=1.3 + 0.4 * t),
    "wide": lambda t: orbit(90 * t),
    "back": lambda t: orbit(0, radius=2.5 + 0.7 * t),
    "turn": lambda t: looking((0, 1.3, 2.5), (1.2 * t, 1.2, 0)),
}
_rng = np.random.default_rng(0)
THICKET = [
    *(box((x, 0, z), (x + 0.03, 3, z + 0.03)) for x, z in _rng.uniform((-3, -4), (3, -1), (15, 2))),
    *(ball(centre, 0.07) for centre in _rng.uniform((-2.5, 1, -3), (-0.5, 2.5, -2), (40, 3))),
]


def pose(path, frame):
    return PATHS[path](frame / (FRAMES - 1))


@cache
def view(path, frame, time, step_m=0.03, has_thicket=False):
    return trace(yard(time, step_m) + THICKET * has_thicket, LENS, pose(path, frame), *SIZE)


def film(*paths, **scene):
    return [[view(path, frame, frame, **scene) for path in paths] for frame in range(FRAMES)]


def cameras(*paths):
    poses = np.array([[pose(path, frame) for frame in range(FRAMES)] for path in paths])
    return np.tile(LENS, (len(paths), FRAMES, 1, 1)), poses


@pytest.fixture
def record(tmp_path):
    def run(frames, cameras, folder="scene", warp=None, **options):
        settings = {"fps": 30, "crf": 12, "warp": warp or WarpConfig(), "check": CheckConfig()}
        return record_scene(iter(frames), *cameras, tmp_path / folder, **settings, **options)

    return run


@pytest.fixture
def fault_of(record, tmp_path):
    def run(frames, cameras, **options):
        recording = record(frames, cameras, **options)
        assert recording.report.fault and not recording.files and not list((tmp_path / "scene").iterdir())
        return recording.report.fault

    return run


@pytest.mark.full
def test_the_files_hold_the_scene_and_a_reader_can_repeat_the_warp(record):
    frames, (intrinsics, poses) = film("drift", "arc"), cameras("drift", "arc")
    recording = record(frames, (intrinsics, poses), warp=WarpConfig(rgb=True))
    members = {name: path.read_bytes() for name, path in recording.files.items()}
    assert " ".join(members) == (
        "cam00.mp4 cam00.depth.mkv cam01.mp4 cam01.depth.mkv cam01.warp.mkv cam01.mask.mkv cam01.warp.mp4 cameras.npz"
    )
    for name, content in list(members.items())[:-1]:
        assert (clip_shape if name.endswith("mp4") else grey_shape)(content, True, 30) == (FRAMES, *SIZE)
    saved, span = np.load(recording.files["cameras.npz"]), (recording.depth_near_m, recording.depth_far_m)
    assert np.array_equal(saved["intrinsics"], intrinsics) and np.array_equal(saved["camera_to_world"], poses)
    grey = {name: read_grey_frames(content, range(FRAMES)) for name, content in members.items() if "mkv" in name}
    for frame, views in enumerate(frames):
        for camera, (rgb, depth_m) in enumerate(views):
            np.testing.assert_allclose(decode_depth(grey[f"cam0{camera}.depth.mkv"][frame], *span), depth_m, rtol=8e-5)
            assert np.median(abs(read_frames(members[f"cam0{camera}.mp4"], [frame])[0].astype(int) - rgb)) <= 2
        source_m = decode_depth(grey["cam00.depth.mkv"][frame], *span)
        source = SourceFrame(source_m, Camera(LENS, poses[0, frame]), WarpConfig().thickness)
        warp = Warper(*SIZE).warp(source, Camera(LENS, poses[1, frame]))
        assert np.array_equal(grey["cam01.warp.mkv"][frame], encode_depth(warp.depth_m, *span))
        assert np.array_equal(grey["cam01.mask.mkv"][frame], warp.mask)


def test_a_second_thread_and_reused_buffers_change_no_byte(record):
    def reusing(frames):
        buffers = [View(np.empty_like(rgb), np.empty_like(depth_m)) for rgb, depth_m in frames[0]]
        for views in frames:
            for buffer, (rgb, depth_m) in zip(buffers, views, strict=True):
                buffer.rgb[:], buffer.depth_m[:] = rgb, depth_m
            yield buffers

    paths, fractions, is_spare = ("still", "arc", "wide"), [], iter([1, 1, 0, 1, 0, 0, 1, 1, 1, 1])
    alone = record(film(*paths), cameras(*paths), "alone")
    options = {"has_spare_core": is_spare.__next__, "report_fraction": fractions.append}
    helped = record(reusing(film(*paths)), cameras(*paths), "helped", **options)
    assert alone.report == helped.report and len(alone.files) == 11
    assert all(path.read_bytes() == helped.files[name].read_bytes() for name, path in alone.files.items())
    assert fractions == [(frame + 1) / FRAMES for frame in range(FRAMES)]


@pytest.mark.parametrize("source", ["still", "drift"])
@pytest.mark.parametrize("scene", [{}, {"step_m": 0}, {"step_m": 0.0005}, {"step_m": 0.1}, {"has_thicket": True}])
def test_sound_scenes_pass(record, source, scene):
    paths = (source, "still", "wide", "turn", "back")
    report = record(film(*paths, **scene), cameras(*paths)).report
    assert report.fault is None
    for figures in report.cameras:
        assert figures.median_error < 0.0003 and figures.contradicted < 0.01 and figures.out_of_step < 0.05


@pytest.mark.parametrize("target", ["arc", "wide", "back", "turn"])
def test_radial_depth_is_caught(fault_of, target):
    lengths = np.linalg.norm(rays(LENS, *SIZE), axis=-1)
    frames = [[View(rgb, depth_m * lengths) for rgb, depth_m in views] for views in film("still", target)]
    fault = fault_of(frames, cameras("still", target))
    assert fault.reason == "depth_mismatch" and f"{fault.figure:.2%}" in fault.detail


@pytest.mark.parametrize(
    ("world", "camera", "reason"),
    [
        ((1, 1, 1), (1, -1, 1), "bad_cameras"),
        ((1, 1, -1), (1, 1, 1), "bad_cameras"),
        ((1, 1, 1), (1, -1, -1), "depth_mismatch"),  # OpenGL's axes.
        ((-1, 1, 1), (-1, 1, 1), "depth_mismatch"),
        ((1, -1, 1), (1, -1, 1), "depth_mismatch"),
    ],
)
def test_a_flipped_axis_is_caught(fault_of, world, camera, reason):
    intrinsics, poses = cameras("still", "arc")
    flipped = np.diag([*world, 1]) @ poses @ np.diag([*camera, 1])
    assert fault_of(film("still", "arc"), (intrinsics, flipped)).reason == reason


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda lenses, poses: (lenses.swapaxes(2, 3), poses), "intrinsics"),
        (lambda lenses, poses: (lenses, poses.swapaxes(2, 3)), "last row"),
        (lambda lenses, poses: (lenses * [1, -1, 1], poses), "focal length"),
        (lambda lenses, poses: (lenses, poses * [2, 2, 2, 1]), "orthonormal"),
        (lambda lenses, poses: (lenses, poses * np.nan), "not finite"),
    ],
)
def test_impossible_cameras_are_refused_before_any_frame_is_drawn(fault_of, spoil, words):
    fault = fault_of([], spoil(*cameras("still", "arc")))
    assert fault.reason == "bad_cameras" and words in fault.detail


@pytest.mark.parametrize("spoil", [np.flipud, np.fliplr, np.zeros_like, lambda d: d * 100, lambda d: d * 1.005])
def test_one_cameras_wrong_depth_is_caught(fault_of, spoil):
    frames = [[source, View(target.rgb, spoil(target.depth_m))] for source, target in film("still", "arc")]
    assert fault_of(frames, cameras("still", "arc")).reason == "depth_mismatch"


@pytest.mark.parametrize("paths", [("still", "still"), ("still", "aside"), ("still", "wide"), ("drift", "back")])
@pytest.mark.parametrize("lag", [1, -1, 3])
def test_an_animation_that_lags_is_caught(fault_of, paths, lag):
    frames = [[view(paths[0], t, t), view(paths[0], t, t), view(paths[1], t, t - lag)] for t in range(FRAMES)]
    fault = fault_of(frames, cameras(paths[0], *paths))
    assert (fault.reason, fault.camera) == ("unsynchronized", 2) and fault.figure > 0.8


@pytest.mark.parametrize("lagging", [{0}, {1}, {0, 1}])
def test_pictures_that_lag_their_poses_are_caught(fault_of, lagging):
    paths = ("drift", "arc")
    times = [[frame - (camera in lagging) for camera in (0, 1)] for frame in range(FRAMES)]
    frames = [[view(path, time, time) for path, time in zip(paths, pair, strict=True)] for pair in times]
    # When one of two moving cameras lags, no shift of both poses accounts for it, so it is put down to depth.
    reasons = {"unsynchronized"} if len(lagging) == 2 else {"unsynchronized", "depth_mismatch"}
    assert fault_of(frames, cameras(*paths)).reason in reasons


def test_a_single_repeated_frame_is_caught(fault_of):
    frames = film("still", "aside")
    frames[6][1] = frames[5][1]
    fault = fault_of(frames, cameras("still", "aside"))
    assert fault.reason == "unsynchronized" and "frame 6" in fault.detail


@pytest.mark.parametrize(("lag", "word"), [(1, "after"), (-1, "before")])
@pytest.mark.parametrize("path", ["still", "arc"])
def test_colour_that_lags_its_depth_is_caught(fault_of, path, lag, word):
    frames = [
        [view("still", t, t), View(view(path, t - lag, t - lag).rgb, view(path, t, t).depth_m)] for t in range(FRAMES)
    ]
    fault = fault_of(frames, cameras("still", path))
    assert (fault.reason, fault.camera) == ("unsynchronized", 1) and word in fault.detail


@pytest.mark.parametrize("is_spare", [False, True])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda now, last: [View(now.rgb // 100, now.depth_m)], "black_frames"),
        (lambda now, last: [View(last.rgb, now.depth_m)], "missing_frames"),
        (lambda now, last: [], "missing_frames"),
        (lambda now, last: [View(now.rgb[::2], now.depth_m[::2])], "missing_frames"),
        (lambda now, last: [View(now.rgb, np.where(now.depth_m > 7, np.nan, now.depth_m))], "bad_depth"),
        (lambda now, last: [View(now.rgb, now.depth_m * 0)], "missing_frames"),
    ],
)
@pytest.mark.parametrize("frame", [4, FRAMES - 1])
def test_one_bad_frame_is_caught(fault_of, frame, spoil, reason, is_spare):
    frames = film("still", "arc")
    frames[frame][1:] = spoil(frames[frame][1], frames[frame - 1][1])
    fault = fault_of(frames, cameras("still", "arc"), has_spare_core=lambda: is_spare)
    assert (fault.reason, fault.camera) == (reason, 1) and f"frame {frame}" in fault.detail


@pytest.mark.parametrize("count", [0, FRAMES - 1, FRAMES + 1])
def test_the_wrong_number_of_frames_is_caught(fault_of, count):
    fault = fault_of((film("still", "arc") * 2)[:count], cameras("still", "arc"))
    assert (fault.reason, fault.figure) == ("missing_frames", count)


def test_a_mask_that_leaves_out_shared_pixels_is_caught(fault_of, monkeypatch):
    class HalfBlindWarper(Warper):
        def warp(self, source, target):
            warp = super().warp(source, target)
            warp.mask[:, ::5] = 0
            return warp

    monkeypatch.setattr(scene_recorder, "Warper", HalfBlindWarper)
    fault = fault_of(film("still", "arc"), cameras("still", "arc"))
    assert fault.reason == "mask_coverage" and fault.figure == pytest.approx(0.8, abs=0.02)


def test_a_renderers_error_passes_through_and_leaves_no_files(record, tmp_path):
    def failing():
        yield from film("still", "arc")[:4]
        raise OSError("the device was lost")

    with pytest.raises(OSError, match="device"):
        record(failing(), cameras("still", "arc"), has_spare_core=lambda: True)
    assert not list((tmp_path / "scene").iterdir())
