"""A source's key follows its content, and not its name, place or time."""

import hashlib
import os
import random
import shutil

import pytest

from rushes.preprocessing.corpora import fingerprints
from tests.corpus_kit import found_in, put, put_frames

LARGE = random.Random(0).randbytes(3_000_000)
EDITED = LARGE[:100_000] + b"edit" + LARGE[100_004:]
"""Between the first two sampled blocks."""


def released_key(content):
    starts = (max(len(content) - 65536, 0) * block // 15 for block in range(16))
    return hashlib.sha256(b"%d" % len(content) + b"".join(content[at : at + 65536] for at in starts)).hexdigest()[:16]


@pytest.fixture
def run(tmp_path):
    def keys(**options):
        found = found_in(tmp_path / "in", work=tmp_path / "work", **options)
        found.remember(tmp_path / "work")
        return {source.path.name: source.key for source in found.sources}

    return keys


@pytest.mark.parametrize("size", [0, 10, 70_000, 2**20, 2**20 + 1, 3_000_000])
def test_a_plain_file_has_its_released_key(tmp_path, run, size):
    put(tmp_path / "in/a.mp4", LARGE[:size])
    assert run() == run() == {"a.mp4": released_key(LARGE[:size])}


def test_an_edit_that_keeps_size_and_time_is_noticed_and_nothing_else_is(tmp_path, run):
    file = put(tmp_path / "in/a.mp4", LARGE)
    first = run()["a.mp4"]
    os.utime(file, (5, 5))
    assert run()["a.mp4"] == first
    os.utime(put(file, EDITED), (5, 5))
    edited = run()["a.mp4"]
    assert edited != first and run()["a.mp4"] == edited
    assert found_in(file, work=tmp_path / "work").sources[0].labels.recording == first
    assert file.rename(tmp_path / "in/b.mp4") and run() == {"b.mp4": edited}
    put(tmp_path / "in/b.mp4", LARGE)
    assert run() == {"b.mp4": first}


def test_an_edit_is_noticed_in_a_file_too_large_to_hash_in_advance(tmp_path, run, monkeypatch):
    monkeypatch.setattr(fingerprints, "CHECKSUM_FILE_BYTES", 0)
    file = put(tmp_path / "in/a.mp4", LARGE)
    first = run()
    file.chmod(0o600)
    assert run() == first
    os.utime(put(file, EDITED), (5, 5))
    assert run() == run() != first


@pytest.mark.parametrize("is_hashed", [True, False])
def test_a_new_twin_takes_no_key_from_stored_footage(tmp_path, run, monkeypatch, is_hashed):
    monkeypatch.setattr(fingerprints, "CHECKSUM_RUN_BYTES", 10**9 * is_hashed)
    put(tmp_path / "in/b.mp4", LARGE)
    first = run()
    put(tmp_path / "in/a.mp4", EDITED)
    assert run() == {**first, "a.mp4": hashlib.sha256(EDITED).hexdigest()[:16]}


def test_names_neither_join_nor_part_files(tmp_path):
    put(tmp_path / "a/x.mp4", LARGE), put(tmp_path / "b/x.mp4", EDITED), put(tmp_path / "c/y.mp4", LARGE)
    found = found_in(tmp_path)
    assert {source.path.parent.name for source in found.sources} == {"a", "b"}
    assert [(copy.path.name, copy.key) for copy in found.copies] == [("y.mp4", released_key(LARGE))]


def test_a_frame_folder_is_known_by_its_frames_and_rate(tmp_path, run):
    folder = put_frames(tmp_path / "in/a", range(10))
    first = run(frame_rate=25)["a"]
    assert run(frame_rate=30)["a"] != first
    folder = shutil.move(folder, tmp_path / "in/b")
    assert run(frame_rate=25) == {"b": first}
    frame = folder / "00000001.png"
    put(frame, frame.read_bytes()[::-1])
    assert run(frame_rate=25)["b"] != first


def test_unchanged_files_are_not_opened_and_nothing_is_written(tmp_path, run, monkeypatch):
    put(tmp_path / "in/a.mp4", LARGE), put(tmp_path / "in/copy.mp4", LARGE)
    assert found_in(tmp_path / "in", work=tmp_path / "work") and not (tmp_path / "work").exists()
    first, written = run(), (tmp_path / "work/fingerprints.json").stat()
    for reader in ("_sample", "_checksum"):
        monkeypatch.setattr(fingerprints, reader, None)
    assert run() == first and (tmp_path / "work/fingerprints.json").stat().st_ino == written.st_ino


def test_damaged_fingerprints_are_taken_again(tmp_path, run):
    put(tmp_path / "in/a.mp4", LARGE), put(tmp_path / "work/fingerprints.json", '{"prints": {"a": [1')
    assert run() == {"a.mp4": released_key(LARGE)}


def test_no_path_is_kept_and_footage_that_a_run_leaves_out_is_still_known(tmp_path, run):
    file = put(tmp_path / "in/ada-lovelace.mp4", LARGE)
    first = run()[file.name]
    found_in(put(tmp_path / "other.mp4"), work=tmp_path / "work").remember(tmp_path / "work")
    assert "lovelace" not in (tmp_path / "work/fingerprints.json").read_text()
    put(file, EDITED)
    assert found_in(file, work=tmp_path / "work").sources[0].labels.recording == first
