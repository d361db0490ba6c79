"""Workers as Ray actors."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from rushes.pipelines.runners import ray_cluster
from rushes.pipelines.runners.faults import Fault
from rushes.pipelines.runners.messages import packed, unpacked
from rushes.pipelines.runners.pool import Handle, Node, Pool, WorkerLostError, device_name, this_machine
from rushes.pipelines.runners.terms import Terms, for_other_machines
from rushes.pipelines.runners.worker import Report, Worker
from rushes.pipelines.stage import Resources
from rushes.schemas.errors import UsageError
from rushes.schemas.runner_config import RunnerConfig


class RayPool(Pool):
    """Ray starts only once there is work. If the caller has started it, that cluster is used and left running."""

    def __init__(self, config: RunnerConfig, terms: Terms, workers: int | None, cleanup: ExitStack) -> None:
        self._config, self._terms, self._workers, self._cleanup = config, terms, workers, cleanup
        self._actor_class: Any = None
        self._is_private = False
        self._variables: dict[str, str | None] = {}
        self._node_ids: dict[str, str] = {}

    def is_cluster(self) -> bool:
        return not self._is_private and bool(self._config.address or _is_ray_running())

    def nodes(self) -> Sequence[Node]:
        if self._actor_class is None:
            self._connect()
        import ray

        nodes = []
        for node in ray.nodes():
            offer, name = node["Resources"], f"{node['NodeManagerAddress']} ({node['NodeID'][:8]})"
            if node["Alive"] and offer.get("CPU"):
                self._node_ids[name], gpus = node["NodeID"], int(offer.get("GPU", 0))
                nodes.append(Node(name, offer["CPU"], offer.get("memory", 0) / 1e9, gpus, self._is_private or gpus > 0))
        return nodes

    def start(self, node: Node, resources: Resources, devices: Sequence[int]) -> Handle:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        adapters = len(resources.adapters)
        actor = self._actor_class.options(
            # An actor keeps its cores while idle, so those of a scarce stage are counted by the scheduler alone.
            num_cpus=0 if resources.is_scarce else min(resources.cpus, node.cpus),
            num_gpus=min(100 * node.gpus // adapters / 100, 1) if adapters else resources.gpus,
            memory=int(min(resources.memory_gb, node.memory_gb) * 0.999e9) or None,  # Rounding must not overbook.
            scheduling_strategy=NodeAffinitySchedulingStrategy(self._node_ids[node.name], soft=False),
        ).remote(packed(self._terms), self._variables, device_name(resources, devices, []) if adapters else None)
        return _ActorHandle(actor)

    def _connect(self) -> None:
        address = self._config.address
        if _is_ray_running():
            if address not in (None, "auto", sys.modules["ray"].get_runtime_context().gcs_address):
                raise UsageError(f"runner.address is {address}, but this program has joined another Ray cluster")
        elif address:
            self._cleanup.enter_context(ray_cluster.joined_cluster(address))
        else:
            if os.environ.get("RAY_ADDRESS"):
                logging.getLogger("rushes").warning("To use the cluster in RAY_ADDRESS, add --set runner.address=auto")
            # The cluster has a home of its own, and workers need the user's for their caches.
            self._is_private = True
            self._variables = {name: os.environ.get(name) for name in ray_cluster.HOME_VARIABLES}
            self._cleanup.enter_context(ray_cluster.private_cluster(this_machine(self._workers)))
        if not self._is_private:
            self._terms = self._cleanup.enter_context(for_other_machines(self._terms))
            self.patience_s, self.most_cpus = self._config.node_wait_s, self._workers
        import ray

        self._actor_class = ray.remote(RushesWorker)


def _is_ray_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


class RushesWorker:
    """The actor. It packs what it sends itself, so that the user's own classes come back as the same classes."""

    def __init__(self, packed_terms: bytes, variables: Mapping[str, str | None], adapter: str | None) -> None:
        import ray

        ray_cluster.set_variables(variables)
        terms: Terms = unpacked(packed_terms)
        terms.adopt_search_path()
        gpus = ",".join(ray.get_runtime_context().get_accelerator_ids()["GPU"])
        self._worker = Worker(terms, adapter or gpus or None)

    def call(self, method: str, packed_arguments: bytes) -> bytes:
        return packed(getattr(self._worker, method)(*unpacked(packed_arguments)))


class _ActorHandle(Handle):
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def call(self, method: str, *arguments: Any) -> "Future[Any]":
        call: Future[Any] = self._actor.call.remote(method, packed(arguments)).future()
        return call

    def report_of(self, call: "Future[Any]") -> Report | None:
        from ray.exceptions import RayError, RayTaskError

        try:
            report: Report | None = unpacked(call.result())
        except RayTaskError as error:
            return Fault(f"a node could not take the stage: {error.cause!r}")
        except RayError as error:
            raise WorkerLostError(str(error).strip().splitlines()[-1]) from None
        return report

    def kill(self) -> None:
        import ray

        ray.kill(self._actor)
