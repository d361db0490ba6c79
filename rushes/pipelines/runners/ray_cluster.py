"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from rushes.pipelines.runners.janitor import swept_folder
from rushes.pipelines.runners.pool import Node
from rushes.schemas.errors import SetupError

OBJECT_STORE_BYTES = 100_000_000
"""Pixels never pass through Ray."""
CONNECT_TIMEOUT_S = 20
NO_CALLS_HOME = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""Whatever its name, it holds on Linux too. Without it Ray listens on every interface."""
USUAL_PRIORITY = {"RAY_worker_niceness": "0"}
"""Ray's workers would otherwise yield to every other program on the machine."""
HOME_VARIABLES = ("HOME", "USERPROFILE")


class Admission(NamedTuple):
    address: str
    token: str


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    with _environment(NO_CALLS_HOME), _shut_down_afterwards():
        import ray

        try:
            if address != "auto":  # Ray itself would go on trying for many minutes.
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_S).close()
            ray.init(address=address, logging_level=logging.ERROR)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise SetupError(f"cannot join the Ray cluster at {address}: {error}") from None
        yield


@contextmanager
def private_cluster(machine: Node, open_at: str | None = None) -> Iterator[Admission]:
    """On loopback, unless other machines are to join it at the IP address `open_at`."""
    with ExitStack() as stack:
        folder, mark_processes = stack.enter_context(swept_folder())
        stack.enter_context(_environment(_guards(_TOKEN)))
        import ray
        from ray._private import ray_constants

        openness: dict[str, Any] = {}
        if open_at:
            homes = {name: os.environ[name] for name in HOME_VARIABLES if name in os.environ}
            openness = {"_node_ip_address": open_at, "runtime_env": {"env_vars": homes}}
        else:
            stack.enter_context(_environment(ON_LOOPBACK))
            # Ray reads the variable when it is imported. This program may have done that, or may join a cluster later.
            stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
            ray_constants.ENABLE_RAY_CLUSTER = False
        stack.enter_context(_shut_down_afterwards())
        # Unless it finds this file at home, a new cluster asks cloud metadata servers where it is. No flag stops that.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        user_packages = {"PYTHONUSERBASE": site.getuserbase()}  # Or they would move with the home folder.
        with _environment(dict.fromkeys(HOME_VARIABLES, str(folder)) | user_packages):
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=int(machine.cpus),
                num_gpus=machine.gpus,
                resources={"TPU": 0},  # Counting them asks a metadata server too.
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                _memory=int(machine.memory_gb * 1e9),
                _temp_dir=str(folder),
                **openness,
            )
        mark_processes()
        yield Admission(ray.get_runtime_context().gcs_address, _TOKEN)


def node_command(machine: Node, own_ip: str, admission: Admission) -> tuple[list[str], dict[str, str]]:
    """What makes this machine a node of an open cluster while it runs, and the variables that it needs."""
    options = {
        "address": admission.address,
        "node-ip-address": own_ip,
        "num-cpus": int(machine.cpus),
        "num-gpus": machine.gpus,
        "memory": int(machine.memory_gb * 1e9),
        "object-store-memory": OBJECT_STORE_BYTES,
        "resources": '{"TPU": 0}',
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block", *flags], _guards(admission.token)


def _guards(token: str) -> dict[str, str]:
    return NO_CALLS_HOME | USUAL_PRIORITY | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}


_TOKEN = secrets.token_hex(32)
"""One for the process, because Ray keeps the first that it reads."""


@contextmanager
def _shut_down_afterwards() -> Iterator[None]:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        ray.shutdown()
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray leaves its own handler behind.


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    set_variables(variables)
    try:
        yield
    finally:
        set_variables(before)


def set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
