"""The stored format, as other readers see it, and `verify`."""

import hashlib
import json
import shutil
import tarfile
from io import BytesIO

import numpy as np
import pyarrow.parquet as pq
import pytest

import rushes
from tests.footage import SMALL, built, decoded, run, scenery, stamp_of, stamped, write_video


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for seed, name in enumerate(["a.b.c.mp4", "one/same.mp4", "two/same.mp4", "-名前 +1.MP4"]):
        write_video(folder / "in" / name, stamped(scenery(seed, 60) + scenery(seed + 10, 70)))
    return built(folder / "in", folder / "out", SMALL | {"shards": {"max_samples": 3}})


@pytest.fixture
def copy(dataset, tmp_path):
    return shutil.copytree(dataset.root, tmp_path / "copy", ignore=shutil.ignore_patterns("work"))


def true_numbers(facts):
    return list(range(round(facts["start_s"] * 25), round(facts["end_s"] * 25)))


def test_the_manifest_describes_the_shards(dataset):
    manifest = json.loads((dataset.root / "dataset.json").read_text())
    assert manifest["splits"] == {"train": {"samples": 8, "urls": "shards/train-{000000..000002}.tar"}}
    assert manifest["config"]["shards"]["max_samples"] == 3 and {"rushes", "av"} <= set(manifest["packages"])
    for shard, samples in zip(manifest["shards"], [3, 3, 2], strict=True):
        content = (dataset.root / shard["path"]).read_bytes()
        assert (shard["samples"], shard["size_bytes"]) == (samples, len(content))
        assert shard["sha256"] == hashlib.sha256(content).hexdigest()
        assert str(dataset.root.parent).encode() not in content


def test_the_index_points_at_each_members_bytes(dataset):
    for row in pq.read_table(dataset.root / "index.parquet").to_pylist():
        content = (dataset.root / row["shard"]).read_bytes()
        with tarfile.open(fileobj=BytesIO(content)) as tar:
            for member in row["members"]:
                stored = tar.extractfile(f"{row['key']}.{member['name']}").read()
                assert content[member["offset"] :][: member["size"]] == stored


def test_webdataset_reads_it_frame_for_frame(dataset):
    import webdataset

    samples = list(webdataset.WebDataset(f"{dataset.root}/{dataset.manifest.splits['train'].urls}", shardshuffle=False))
    assert [sample["__key__"] for sample in samples] == dataset.index["key"].to_pylist()
    for sample in samples:
        assert {name for name in sample if not name.startswith("__")} == {"mp4", "txt", "json"}
        assert list(map(stamp_of, decoded(sample["mp4"]))) == true_numbers(json.loads(sample["json"]))


def test_hugging_face_datasets_reads_it_frame_for_frame(dataset, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    files = [str(dataset.root / shard.path) for shard in dataset.manifest.shards]
    rows = datasets.load_dataset("webdataset", data_files=files, split="train", cache_dir=str(tmp_path))
    assert list(rows["__key__"]) == dataset.index["key"].to_pylist()
    for row in rows.cast_column("mp4", datasets.Video(decode=False)):
        assert list(map(stamp_of, decoded(row["mp4"]["bytes"]))) == true_numbers(row["json"])


def test_decord_seeks_to_the_right_frames(dataset):
    decord = pytest.importorskip("decord")
    for sample in dataset:
        reader = decord.VideoReader(BytesIO(sample.read("mp4")), num_threads=1)
        order = np.random.default_rng(0).permutation(len(reader))
        assert [stamp_of(reader[int(i)].asnumpy()) for i in order] == np.take(true_numbers(sample.row), order).tolist()


def test_open_dataset_gives_any_frames_in_any_order(copy):
    dataset = rushes.open_dataset(copy)
    sample, order = dataset[-1], [51, 3, 3, 24, 25, 59, 0]
    assert list(map(stamp_of, sample.video(order))) == np.take(true_numbers(sample.row), order).tolist()
    assert dataset[sample.key].row == sample.row
    with pytest.raises(IndexError):
        sample.video([sample.row["frames"]])


def test_verify_passes_a_sound_dataset_without_its_work_folder(copy):
    result = run("verify", copy, "--decode")
    assert (result.returncode, result.stdout) == (0, f"{copy} is sound: 8 samples in 3 shard(s).\n")


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 8] ^= 1
    path.write_bytes(content)


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("damage", [flip_a_bit, halve, lambda path: path.unlink()])
@pytest.mark.parametrize("name", ["shards/train-000001.tar", "index.parquet", "dataset.json"])
def test_verify_names_the_damaged_file(copy, name, damage):
    damage(copy / name)
    (fault,) = rushes.verify(copy)
    assert str(copy / name) in fault


def test_verify_exits_with_1_on_damage(copy):
    halve(copy / "rejects.parquet")
    result = run("verify", copy)
    assert result.returncode == 1 and "rejects.parquet" in result.stdout


def test_a_newer_format_is_refused(copy):
    table = pq.read_table(copy / "index.parquet")
    newer = {
        key: text.replace(b'"format_version": 1', b'"format_version": 2') for key, text in table.schema.metadata.items()
    }
    pq.write_table(table.replace_schema_metadata(newer), copy / "index.parquet")
    with pytest.raises(rushes.RushesError, match="upgrade rushes"):
        rushes.open_dataset(copy)
