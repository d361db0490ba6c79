"""Jobs on a Ray cluster of several nodes, one of which dies. `python -m tests.ray_nodes FOLDER` prints what happened.

It must itself be started in fresh network, mount and process namespaces, where it is the head node. Each other node has
its own too, joined to the head by a bridge. There is no route out, and every process ends with this one.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rushes.pipelines.runners import open_runner
from rushes.pipelines.stage import Resources
from rushes.schemas.runner_config import RunnerConfig
from rushes.storage.work import WorkFolder
from tests.runner_kit import ISOLATED, wait_until
from tests.toy_stages import Diary, Label, Split, notes

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
RAY_FOLDER = "/mnt"
"""Each node mounts its own."""
RAY_START = (
    f"mount -t tmpfs none {RAY_FOLDER} && {Path(sys.executable).with_name('ray')} start --disable-usage-stats "
    """--object-store-memory=80000000 --memory=4000000000 --resources='{"TPU": 0}'"""
)


@dataclass(frozen=True)
class Placed(Split):
    def prepare(self):
        self.diary.write("prepare", host=socket.gethostname())

    def process(self, tools, record, context):
        self.diary.write("arrive", host=socket.gethostname(), name=record.name)
        while socket.gethostname() == "node3" and len(self.diary.read("arrive", host="node3")) > 1:
            context.report_fraction(0)  # Until the node dies.
            wait_until(lambda: False, 0.2, must=False)
        wait_until(lambda: socket.gethostname() == "node3" or len(self.diary.read("arrive", host="node3")) > 1)
        return super().process(tools, record, context)


def shell(line):
    subprocess.run(line, shell=True, check=True, stdout=sys.stderr)


def start_head(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a network namespace of its own"
    (folder / "home").mkdir()
    (folder / "home/ray_bootstrap_config.yaml").write_text("{}")  # Or Ray asks cloud metadata servers where it is.
    os.environ.update(
        HOME=str(folder / "home"),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9",
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_worker_niceness="0",
        RAY_health_check_period_ms="1000",
    )
    shell(f"ip link set lo up && ip link add hub type bridge && ip addr add {HEAD}/24 dev hub && ip link set hub up")
    shell(f"{RAY_START} --head --node-ip-address={HEAD} --num-cpus=0 --include-dashboard=false --temp-dir={RAY_FOLDER}")


def start_node(folder, number, gpus=0):
    """Killing what this returns kills every process of the node."""
    address = f"10.77.0.{number}"
    line = (
        f"echo && read cable && echo node{number} > /proc/sys/kernel/hostname && ip link set lo up && "
        f"ip addr add {address}/24 dev port && ip link set port up && "
        f"{RAY_START} --address={ADDRESS} --node-ip-address={address} --num-cpus=1 --num-gpus={gpus} >&2 && "
        "echo && read end"
    )
    environment = os.environ | {"RUSHES_CACHE": str(folder / f"cache{number}")}
    pipe = subprocess.PIPE
    node = subprocess.Popen([*ISOLATED, "--uts", "sh", "-c", line], stdin=pipe, stdout=pipe, env=environment, bufsize=0)
    assert node.stdout.readline()
    shell(f"ip link add cable{number} master hub up type veth peer name port netns {node.pid}")
    node.stdin.write(b"\n")
    assert node.stdout.readline()
    return node


def small_stages(folder, doomed):
    diary, work = Diary(folder / "diary"), WorkFolder(folder / "work")
    work.root.mkdir()
    stages = [Placed(diary), Label(diary, Resources(memory_gb=0.01, gpus=1))]
    with ThreadPoolExecutor() as threads, open_runner(RunnerConfig(backend="ray", address=ADDRESS), work) as runner:
        threads.submit(wait_until, lambda: len(diary.read("arrive", host="node3")) > 1).add_done_callback(
            lambda _: doomed.kill()
        )
        outcome = runner.run(stages, notes(*range(12)))
    return {"labelled": [[note.name, note.batch] for note in outcome.records], "rejected": len(outcome.rejections)}


def real_recipe(folder, doomed, arguments):
    with subprocess.Popen([*arguments, "--runner=ray", f"--set=runner.address={ADDRESS}"], stdout=sys.stderr) as job:
        wait_until(lambda: job.poll() is not None or any(folder.glob("out/work/cut/*/*/*.mp4")))
        doomed.kill()
        return {"was_running": job.poll() is None, "status": job.wait()}


if __name__ == "__main__":
    from tests import ray_nodes as this  # By name, so that workers import the stage as they would a user's module.

    root = Path(sys.argv[1])
    start_head(root)
    kept = start_node(root, 2, gpus=1)
    facts = this.small_stages(root, start_node(root, 3))
    print(json.dumps(facts | real_recipe(root, start_node(root, 4), sys.argv[2:])))
