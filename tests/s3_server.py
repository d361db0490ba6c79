"""A real S3 server on loopback: SeaweedFS's `weed`, from PATH, behind a relay that can be told to fail.

Import the `s3` fixture, or use `fresh_store()` in a fixture of wider scope.
"""

import atexit
import ctypes
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"
BUCKET = "rushes"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret"}
PR_SET_PDEATHSIG = 1


@dataclass
class Store:
    url: str
    """Nothing lies under it yet."""
    requests: list = field(default_factory=list)
    """The method and path of each."""
    fail_when: object = None
    """Of a method and a path. True answers 500; "lost" acts, and hangs up; "cut" halves the reply."""


@contextmanager
def fresh_store():
    """Points this process and those that it starts at the server."""
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on PATH (conda-forge: seaweedfs)")
    store = Store(f"s3://{BUCKET}/{secrets.token_hex(4)}")
    with ThreadingHTTPServer((LOOPBACK, 0), _Relay) as relay, pytest.MonkeyPatch.context() as patch:
        relay.store, relay.upstream_port, relay.handle_error = store, _server_port(), lambda *_: None
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{relay.server_port}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",  # So that it is rushes that tries again.
            "no_proxy": LOOPBACK,
        }
        for name, value in (CREDENTIALS | settings).items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            _make_bucket(s3fs)
            store.requests.clear()
            yield store
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            relay.shutdown()


@pytest.fixture
def s3():
    with fresh_store() as store:
        yield store


@cache
def _make_bucket(s3fs):
    end_s = time.monotonic() + 120
    while True:
        try:
            with suppress(FileExistsError):
                s3fs.S3FileSystem().mkdir(BUCKET)
            return s3fs.S3FileSystem().pipe_file(f"{BUCKET}/ready", b"ready")
        except Exception:
            if time.monotonic() > end_s:
                raise
            time.sleep(0.2)


@cache
def _server_port():
    folder = tempfile.mkdtemp(prefix="rushes-s3-")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in names]
        ports = {name: each.getsockname()[1] for name, each in zip(names, sockets, strict=True)}
    flags = ports | {
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.iam": "false",
        "s3.port.iceberg": 0,
        "filer.localSocket": f"{folder}/filer.sock",
        "s3.localSocket": f"{folder}/s3.sock",
    }
    with Path(folder, "log").open("wb") as log:
        server = subprocess.Popen(
            [shutil.which("weed"), "server", *(f"-{name}={value}" for name, value in flags.items())],
            cwd=folder,
            env=CREDENTIALS | {"HOME": folder, "AWS_EC2_METADATA_DISABLED": "true"},
            stdout=log,
            stderr=log,
            preexec_fn=_die_with_parent if sys.platform == "linux" else None,
        )

    def stop():
        server.kill()
        server.wait()
        shutil.rmtree(folder)
        for name, port in ports.items():  # It puts these in /tmp, whatever it is told.
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    atexit.register(stop)
    return ports["s3.port"]


def _die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        store, size = self.server.store, int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionError
        store.requests.append((self.command, self.path))
        fault = store.fail_when and store.fail_when(self.command, self.path)
        if fault and fault not in ("lost", "cut"):
            content = b"<Error><Code>InternalError</Code><Message>It is told to fail</Message></Error>"
            return self.answer(500, [("Content-Length", len(content))], content)
        upstream = HTTPConnection(LOOPBACK, self.server.upstream_port)
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        content = reply.read()
        upstream.close()
        headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
        headers.setdefault("Content-Length", len(content))
        self.close_connection |= bool(fault)
        if fault != "lost":
            self.answer(reply.status, headers.items(), content[: len(content) // 2] if fault else content)
        return None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
