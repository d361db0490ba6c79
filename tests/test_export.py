"""Exports, read by each trainer's rules, against the dataset that they came from."""

import json
import shlex
import shutil
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas
import pytest
import yaml
from PIL import Image

import rushes
from rushes.geometry.depth_colours import colour_depth, depth_range
from rushes.schemas.errors import UsageError
from rushes.trainers.exports import parts
from rushes.trainers.exports.export import export
from tests.footage import built, decoded, run, scenery, write_video

PORTRAITS, SCENES = (Path(__file__).parent / "released" / name for name in ("portrait-1", "multicam-1"))


@pytest.fixture
def portrait():
    return rushes.open_dataset(PORTRAITS)[0]


@pytest.fixture
def scene():
    return rushes.open_dataset(SCENES)[0]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def shows(path, expected):
    return np.abs(decoded(path.read_bytes()).astype(int) - expected).mean() < 1.5


def warp_colours(scene, camera):
    depth_m = scene.warp(camera=camera)
    return colour_depth(depth_m, depth_range(depth_m, scene.mask(camera=camera)))


def test_diffsynth_gets_the_clip_its_normals_and_a_reference(tmp_path, portrait):
    finished = run("export", PORTRAITS, "-o", tmp_path / "a b", "--format", "diffsynth")
    assert "--extra_inputs control_video,reference_image" in finished.stdout
    root = tmp_path / "a b"
    row = lines_of(root / "metadata.jsonl")[0]
    assert row["prompt"] == portrait.caption
    assert (root / row["video"]).read_bytes() == portrait.read("mp4")
    assert (root / row["control_video"]).read_bytes() == portrait.read("normal.mp4")
    assert np.array_equal(Image.open(root / row["reference_image"]), portrait.video([0])[0])


def test_musubi_gets_a_pair_for_each_target_and_a_length_that_all_have(tmp_path, scene):
    root = tmp_path / 'é "quoted" \\ 𝄞'
    export(SCENES, root, "musubi")
    (settings,) = tomllib.loads((root / "dataset.toml").read_text())["datasets"]
    (frames,) = settings["target_frames"]
    assert frames % 4 == 1
    assert scene.row["frames"] - 4 < frames <= scene.row["frames"]
    rows = lines_of(Path(settings["video_jsonl_file"]))
    assert len({Path(row["video_path"]).stem for row in rows}) == len(rows) == scene.row["cameras"] - 1
    assert Path(rows[0]["video_path"]).read_bytes() == scene.read("cam01.mp4")
    assert shows(Path(rows[0]["control_path"]), warp_colours(scene, 1))


def test_finetrainers_lists_agree_line_for_line(tmp_path, scene):
    export(SCENES, tmp_path, "finetrainers")
    videos, prompts = ((tmp_path / name).read_text().splitlines() for name in ("videos.txt", "prompts.txt"))
    assert prompts == [scene.caption] * scene.row["cameras"]
    assert [(tmp_path / name).read_bytes() for name in videos] == [
        scene.read(f"cam{camera:02d}.mp4") for camera in range(scene.row["cameras"])
    ]
    assert not list(tmp_path.glob("metadata.*")), "it would take another branch"


def test_videox_fun_control_rows_are_videos(tmp_path, portrait):
    export(PORTRAITS, tmp_path, "videox-fun")
    row = json.loads((tmp_path / "metadata.json").read_text())[0]
    assert (row["type"], row["text"], row["width"]) == ("video", portrait.caption, portrait.row["width"])
    assert (tmp_path / row["control_file_path"]).read_bytes() == portrait.read("normal.mp4")


@pytest.mark.parametrize("size", [(160, 90), (96, 96), (240, 90)])
def test_videox_fun_recovers_the_cameras_at_any_shape(tmp_path, scene, size):
    from rushes.trainers.exports.camera_layouts import videox_fun_camera

    width, height = scene.row["width"], scene.row["height"] = size
    (part,) = videox_fun_camera([scene], tmp_path).parts
    part.files[part.rows[1]["control"]](tmp_path / "poses.txt")
    numbers = np.array([line.split(" ") for line in (tmp_path / "poses.txt").read_text().splitlines()[1:]], float)
    fx, fy, cx, cy = (numbers[:, 1:5] * [width, height, width, height]).T
    stretch = 1280 / 720 / (width / height)  # Its reader supposes a 1280x720 source.
    fx, fy = (fx * stretch, fy) if stretch > 1 else (fx, fy / stretch)
    intrinsics, camera_to_world = (array[1] for array in scene.cameras())
    assert np.allclose([fx, fy, cx, cy], intrinsics[:, [0, 1, 0, 1], [0, 1, 2, 2]].T)
    assert np.allclose(numbers[:, 7:].reshape(-1, 3, 4) @ camera_to_world, np.eye(4)[:3], atol=1e-5)


def test_depthdirector_rows_pair_the_source_with_each_target(tmp_path, scene):
    export(SCENES, tmp_path, "depthdirector")
    rows = pandas.read_csv(tmp_path / "metadata_train.csv").to_dict("records")
    assert len(rows) == scene.row["cameras"] - 1
    for camera, row in enumerate(rows, start=1):
        assert (tmp_path / row["input"]).read_bytes() == scene.read("cam00.mp4")
        assert (tmp_path / row["video"]).read_bytes() == scene.read(f"cam{camera:02d}.mp4")
        assert shows(tmp_path / row["depth"], warp_colours(scene, camera))
        assert np.array_equal(decoded((tmp_path / row["mask"]).read_bytes())[..., 0] > 127, scene.mask(camera=camera))
        assert row["prompt"].strip() == scene.caption


def test_multicamvideo_poses_decode_to_ours_relative_to_the_source(tmp_path, scene):
    assert "change those numbers" in export(SCENES, tmp_path, "multicamvideo").advice
    videos = [tmp_path / "train" / name for name in pandas.read_csv(tmp_path / "metadata.csv")["file_name"]]
    assert (videos[0].name, videos[0].read_bytes()) == ("cam01.mp4", scene.read("cam00.mp4"))
    frames = json.loads((videos[0].parents[1] / "cameras/camera_extrinsics.json").read_text())

    def pose(frame, camera):
        text = frames[f"frame{frame}"][f"cam{camera + 1:02d}"]
        forward, right, up, position_cm = np.array([row.strip("[] ").split() for row in text.split("] [")], float)
        assert np.allclose(np.cross(forward[:3], right[:3]), up[:3], atol=1e-5)
        assert up[2] > 0.5, "Unreal's Z is up"
        return np.column_stack([right, -up, forward, position_cm / [100, 100, 100, 1]])

    ours, last = scene.cameras().camera_to_world, scene.row["frames"] - 1
    assert np.allclose(np.linalg.inv(pose(0, 0)) @ pose(last, 1), np.linalg.inv(ours[0, 0]) @ ours[1, last], atol=1e-5)


def test_captions_stay_text_in_a_csv(tmp_path):
    captions = ["=1+1", "", "None", "@x", 'He said "no",\nthen left.', "-2 degrees"]
    (tmp_path / "t.csv").write_text(parts.csv_text([{"n": 0, "text": caption} for caption in captions], "text"))
    cells = pandas.read_csv(tmp_path / "t.csv")["text"].tolist()
    assert [cell.split() for cell in cells] == [caption.split() for caption in captions]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    root = tmp_path_factory.mktemp("private-folder")
    for seed in range(3):
        write_video(root / f"{seed}.mp4", scenery(seed, 52))
    settings = {"video": {"width": 64, "height": 64}, "shards": {"max_samples": 1}}
    built(sorted(root.glob("*.mp4")), root / "three", settings, workers=1)
    built([root / "0.mp4"], root / "one", settings, workers=1)
    return root


def test_the_hub_folder_loads_by_its_card_and_names_no_local_folder(tmp_path, clips):
    import datasets

    root = tmp_path / "hub"
    export(clips / "three", root, "hub")
    assert rushes.verify(root) == []
    assert sorted(rushes.open_dataset(root).index["source"].to_pylist()) == ["0.mp4", "1.mp4", "2.mp4"]
    assert not any(b"private-folder" in path.read_bytes() for path in root.rglob("*.*") if path.is_file())
    assert "private-folder" not in str(rushes.open_dataset(root).index.to_pylist())
    assert "webdataset" in yaml.safe_load((root / "README.md").read_text().split("---\n")[1])["tags"]
    loaded = datasets.load_dataset(str(root), cache_dir=str(tmp_path / "cache"))
    assert sorted(loaded["train"]["__key__"]) == sorted(sample.key for sample in rushes.open_dataset(clips / "three"))


def test_uploading_again_deletes_the_shards_that_are_gone(tmp_path):
    command = shlex.split(export(PORTRAITS, tmp_path, "hub").advice.partition("Then: ")[2])
    (pattern,) = (word.removeprefix("--delete=") for word in command if word.startswith("--delete="))
    assert fnmatch("shards/train-000007.tar", pattern) and not fnmatch("LICENSE", pattern)


def test_exporting_again_drops_what_is_gone_and_keeps_the_rest_and_the_users_files(tmp_path, clips):
    export(clips / "three", tmp_path, "diffsynth")
    (tmp_path / "videos/mine.mp4").write_text("mine")
    kept = tmp_path / f"videos/{rushes.open_dataset(clips / 'one')[0].key}.mp4"
    inode = kept.stat().st_ino
    export(clips / "one", tmp_path, "diffsynth")
    assert {path.name for path in (tmp_path / "videos").iterdir()} == {kept.name, "mine.mp4"}
    assert kept.stat().st_ino == inode
    assert [list(row) for row in lines_of(tmp_path / "metadata.jsonl")] == [["video", "prompt"]]


def test_a_damaged_sample_is_named_and_costs_no_other(tmp_path, clips):
    shutil.copytree(clips / "three", tmp_path / "set", ignore=shutil.ignore_patterns("work"))
    first = rushes.open_dataset(tmp_path / "set")[0]
    first.shard.write_bytes(first.shard.read_bytes()[:2000])
    finished = run("export", tmp_path / "set", "-o", tmp_path / "out", "--format", "diffsynth")
    assert (finished.returncode, first.key in finished.stderr) == (1, True)
    assert len(lines_of(tmp_path / "out/metadata.jsonl")) == 2
    assert export(tmp_path / "set", tmp_path / "hub", "hub").damaged == [f"{first.row['shard']}: its checksum is wrong"]
    assert not (tmp_path / "hub/README.md").exists()


def test_what_cannot_work_is_refused(tmp_path):
    with pytest.raises(UsageError, match="for a camera"):
        export(SCENES, tmp_path / "multicam2", "multicamvideo")
    with pytest.raises(UsageError, match="needs cameras"):
        export(PORTRAITS, tmp_path, "depthdirector")
    with pytest.raises(UsageError, match="no val split; it has train"):
        export(PORTRAITS, tmp_path, "musubi", "val")
    with pytest.raises(UsageError, match="is not empty"):
        export(PORTRAITS, PORTRAITS, "hub")
    export(PORTRAITS, tmp_path, "musubi")
    with pytest.raises(UsageError, match="holds another export"):
        export(PORTRAITS, tmp_path, "finetrainers")


def test_exporting_again_after_the_last_sample_is_removed_leaves_none_of_it(tmp_path):
    dataset = shutil.copytree(PORTRAITS, tmp_path / "set")
    export(dataset, tmp_path / "out", "diffsynth")
    rushes.remove(dataset, sources=rushes.open_dataset(dataset).index["source"][0].as_py())
    with pytest.raises(UsageError, match="no samples"):
        export(dataset, tmp_path / "out", "diffsynth")
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.is_file()] == [".rushes-export"]
