"""Real torchrun jobs, on gloo over loopback."""

import json
import os
import socket
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest

import rushes
from tests.loader_sets import clip_key, contents, damage, portraits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def torchrun(ranks, root, output, *state):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = ["--nproc-per-node", str(ranks), "--master-addr", "127.0.0.1", "--master-port", str(port)]
    command = [sys.executable, "-m", "torch.distributed.run", *place, "-m", "tests.loader_rank", root, output, *state]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    job = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True)
    assert job.returncode == 0, job.stderr
    return json.loads(output.read_text()), job.stderr


@pytest.mark.parametrize("ranks", [2, pytest.param(3, marks=pytest.mark.full)])
@pytest.mark.full
def test_ranks_outnumber_shards_meet_damage_and_resume_another_jobs_state(tmp_path, ranks):
    root = portraits(tmp_path / "set", [12] * 13 + [6] * 7, per_shard=20)
    damage(root, clip_key(3), "mp4")
    alone = rushes.Loader(root, frames=9, batch_size=6, workers=0)
    expected = [{"items": contents(batch), "state": alone.state_dict()} for batch in chain(alone, alone)]
    steps, messages = torchrun(ranks, root, tmp_path / "steps.json", json.dumps(expected[0]["state"]))
    assert len(steps) == 5 and steps == expected[1:]
    assert f"{clip_key(3)} in {root}" in messages
