"""Several hosts on this machine: network namespaces that reach each other and nothing else."""

import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import psutil
import pytest


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    def command(self, *arguments):
        return ["ip", "netns", "exec", self.namespace, *map(str, arguments)]

    def processes(self):
        listing = subprocess.run(["ip", "netns", "pids", self.namespace], capture_output=True, text=True, check=True)
        return [int(number) for number in listing.stdout.split()]

    def kill_everything(self):
        for number in self.processes():
            with suppress(psutil.Error):
                psutil.Process(number).kill()


@contextmanager
def hosts(count):
    """On one bridge, which is the first host's. None has a default route."""
    if not shutil.which("ip") or os.geteuid():
        pytest.skip("needs root and iproute2, to make network namespaces")
    name = f"rushes-{secrets.token_hex(4)}"
    made = [Host(f"{name}-{number}", f"10.77.0.{number + 1}") for number in range(count)]
    with ExitStack() as cleanup:
        for host in made:
            if subprocess.run(["ip", "netns", "add", host.namespace], check=False).returncode:
                pytest.skip("this machine allows no network namespaces")
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", host.namespace], check=False)
            cleanup.callback(host.kill_everything)
            _ip(host, "link set lo up")
        _ip(made[0], "link add eth0 type bridge")
        for number, host in enumerate(made):
            if number:
                _ip(made[0], f"link add port{number} type veth peer name eth0 netns {host.namespace}")
                _ip(made[0], f"link set port{number} master eth0 up")
            _ip(host, f"address add {host.address}/24 dev eth0")
            _ip(host, "link set eth0 up")
        yield made


def _ip(host, words):
    subprocess.run(["ip", "-n", host.namespace, *words.split()], check=True)
