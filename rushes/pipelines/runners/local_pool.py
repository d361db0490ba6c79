"""Workers on this machine."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Any

from rushes.pipelines.runners.pool import Handle, Node, Pool, device_name, this_machine, visible_gpus
from rushes.pipelines.runners.terms import Terms
from rushes.pipelines.runners.worker import Worker
from rushes.pipelines.stage import Resources


class LocalPool(Pool):
    def __init__(self, terms: Terms, workers: int | None) -> None:
        self._terms, self._workers = terms, workers

    @cached_property
    def _node(self) -> Node:
        return this_machine(self._workers)

    def nodes(self) -> Sequence[Node]:
        return [self._node]

    def start(self, node: Node, resources: Resources, devices: Sequence[int]) -> Handle:
        gpus = visible_gpus() if resources.gpus else []
        return _LocalHandle(Worker(self._terms, device_name(resources, devices, gpus)))


class _LocalHandle(Handle):
    def __init__(self, worker: Worker) -> None:
        self._worker, self._thread = worker, ThreadPoolExecutor(1)

    def call(self, method: str, *arguments: Any) -> "Future[Any]":
        return self._thread.submit(getattr(self._worker, method), *arguments)

    def kill(self) -> None:
        self._worker.kill()
        self._thread.shutdown(wait=False, cancel_futures=True)
