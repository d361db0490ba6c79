"""The loader over HTTP and S3, both on loopback."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import rushes
from rushes.schemas.errors import RushesError
from rushes.schemas.location import location_of
from rushes.storage import objects
from tests.loader_sets import clip_key, contents, damage, portraits, scenes
from tests.s3_server import s3  # noqa: F401


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path, server = Path(self.translate_path(self.path)), self.server
        if not path.is_file():
            return self.send_error(404)
        if path.suffix == ".tar" and server.failures:
            server.failures -= 1
            return self.send_error(503)
        content = path.read_bytes()
        if span := server.has_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            content = content[int(span[1]) : int(span[2]) + 1]
        if path.suffix == ".tar":
            server.sent.append(len(content))
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(root, has_ranges=True):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        server.has_ranges, server.sent, server.failures = has_ranges, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def epoch(place, **arguments):
    return [contents(batch) for batch in rushes.Loader(place, frames=5, **arguments)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSHES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache" / "ranges"


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return portraits(tmp_path_factory.mktemp("faces"), [9] * 8, per_shard=4)


def member_bytes(root, pattern):
    spans = [span for sample in rushes.open_dataset(root) for span in sample.row["members"]]
    return sum(span["size"] for span in spans if re.fullmatch(pattern, span["name"]))


def test_an_item_is_one_request_for_its_own_members_and_the_next_epoch_is_cached(faces):
    with serving(faces) as server:
        assert epoch(server.url) == epoch(faces)
        assert len(server.sent) == 8 and sum(server.sent) <= member_bytes(faces, ".*mp4") + 8 * 1024
        assert epoch(server.url, seed=1, workers=0) == epoch(faces, seed=1) and len(server.sent) == 8


def test_a_rank_fetches_only_its_own_pair(tmp_path):
    root = scenes(tmp_path / "set", count=1, cameras=5, frames=5)
    arguments = {"rank": 1, "world_size": 4, "signals": ["warp"]}
    with serving(root) as server:
        assert epoch(server.url, **arguments) == epoch(root, **arguments)
    assert sum(server.sent) < member_bytes(root, ".*mkv") / 2


def test_the_cache_keeps_to_its_limit_and_is_not_trusted(faces, cache):
    with serving(faces) as server:
        assert epoch(server.url, cache_gb=20e-6) == epoch(faces)
        assert 0 < sum(path.stat().st_size for path in cache.iterdir()) <= 20_000
        for path in cache.glob("*.range"):
            path.write_bytes(bytes(path.stat().st_size))
        assert epoch(server.url) == epoch(faces)


def test_a_server_without_ranges_sends_each_shard_once(faces, caplog):
    with serving(faces, has_ranges=False) as server:
        assert epoch(server.url) == epoch(faces)
        assert len(server.sent) == 2 and "ignores Range" in caplog.text
        assert epoch(server.url, cache_gb=0) == epoch(faces)


def test_a_passing_fault_changes_nothing_and_an_outage_is_not_taken_for_damage(faces, monkeypatch):
    with serving(faces) as server:
        server.failures = 3
        assert epoch(server.url, cache_gb=0) == epoch(faces)
        server.failures = 1000
        monkeypatch.setenv(objects.PATIENCE_VARIABLE, "0.01")
        loader = rushes.Loader(server.url, workers=0)
        with pytest.raises(RushesError, match="cannot be read"):
            list(loader)
        server.failures = 0
        assert len(list(loader)) == 8 and not loader.damaged


@pytest.mark.parametrize("has_ranges", [True, False])
def test_remote_damage_is_named_and_not_cached(tmp_path, has_ranges):
    root = portraits(tmp_path / "set", [5] * 3)
    sound = epoch(root)
    damage(root, clip_key(1), "mp4")
    with serving(root, has_ranges) as server:
        loader = rushes.Loader(server.url)
        assert len(list(loader)) == 3 and list(loader.damaged) == [clip_key(1)]
        portraits(root, [5] * 3)
        assert epoch(server.url) == sound


@pytest.mark.full
def test_pixels_and_latents_in_s3(faces, s3):  # noqa: F811
    from tests.test_latents import assert_like_pixels, encode
    from tests.tiny_wan import TINY_2_1

    for name in objects.listing(faces):
        objects.upload(faces / name, location_of(s3.url) / name)
    assert epoch(s3.url) == epoch(faces)
    assert encode(s3.url, frames=5, windows=1)[0].samples == 8
    assert_like_pixels(s3.url, TINY_2_1, ["video", "normals", "reference"], frames=5, batch_size=4)
