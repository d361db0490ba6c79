"""A pool's living workers, and the machines that they come from."""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from rushes.pipelines.runners.placement import Seat, has_cores, lack_of_node, suitable
from rushes.pipelines.runners.pool import Node, Pool, WorkerLostError
from rushes.pipelines.runners.worker import Report
from rushes.pipelines.stage import Resources
from rushes.schemas.errors import SetupError

CENSUS_INTERVAL_S = 1
START_TIMEOUT_S = 120
"""Another job may hold what a worker waits for. It is then asked for elsewhere first."""
MAX_FAILED_STARTS = 3


class Crew:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.seats_by_node: dict[str, list[Seat]] = defaultdict(list)
        self._answers: SimpleQueue[tuple[Seat, Future[Any]]] = SimpleQueue()
        self._nodes: list[Node] = []
        self._census_due_s = -math.inf
        self._slow_starts: Counter[str] = Counter()
        self._failed_starts: Counter[str] = Counter()
        self._last_failure = ""
        self._lacking_since_s: dict[str, float] = {}
        self.has_news = True
        """Anything but progress, since the scheduler last looked."""

    def seats(self) -> list[Seat]:
        return [seat for seats in self.seats_by_node.values() for seat in seats]

    def take_census(self) -> None:
        if time.monotonic() < self._census_due_s:
            return
        for seat in self.seats():
            if seat.state == "starting" and time.monotonic() > seat.started_s + START_TIMEOUT_S:
                logging.getLogger("rushes").warning("Still waiting for a worker on %s", seat.node.name)
                self._slow_starts[seat.node.name] += 1
                self.drop(seat)
        nodes = [node for node in self._pool.nodes() if self._failed_starts[node.name] < MAX_FAILED_STARTS]
        self._nodes = sorted(nodes, key=lambda node: self._slow_starts[node.name] + self._failed_starts[node.name])
        self._census_due_s, self.has_news = time.monotonic() + CENSUS_INTERVAL_S, True

    def require_node(self, stage_name: str, need: Resources) -> None:
        """Raises once the pool's patience is at an end."""
        if suitable(self._nodes, need):
            self._lacking_since_s.pop(stage_name, None)
            return
        lack = lack_of_node(stage_name, need)
        if stage_name not in self._lacking_since_s and self._pool.patience_s:
            logging.getLogger("rushes").warning("%s. Waiting %g s for one to join.", lack, self._pool.patience_s)
        if time.monotonic() >= self._lacking_since_s.setdefault(stage_name, time.monotonic()) + self._pool.patience_s:
            raise SetupError(f"{lack}. {self._last_failure or 'Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.'}")

    def nodes_with_cores(self, need: Resources) -> Iterator[Node]:
        """Checked as each is reached."""
        return (node for node in suitable(self._nodes, need) if self.has_cores(node, need))

    def has_cores(self, node: Node, need: Resources) -> bool:
        return has_cores(self.seats_by_node[node.name], node.cpus, need)

    def is_at_limit(self, need: Resources) -> bool:
        """Of the whole job. It looks at every worker, so stop at the first yes."""
        most_cpus = self._pool.most_cpus
        return most_cpus is not None and not has_cores(self.seats(), most_cpus, need)

    def has_spare_core(self, node: Node) -> bool:
        """True while there is an idle core for each that is busy."""
        return 2 * sum(seat.resources.cpus for seat in self.seats_by_node[node.name] if seat.items) <= node.cpus

    def start(self, node: Node, need: Resources, devices: Sequence[int], is_shared: bool, level: int) -> None:
        seat = Seat(node, need, devices, is_shared, self._pool.start(node, need, devices), level, time.monotonic())
        self.seats_by_node[node.name].append(seat)
        self.call(seat, "answer")

    def call(self, seat: Seat, method: str, *arguments: Any) -> None:
        seat.handle.call(method, *arguments).add_done_callback(lambda call: self._answers.put((seat, call)))

    def retire(self, seat: Seat) -> None:
        seat.state = "retiring"
        self.call(seat, "retire")

    def drop(self, seat: Seat) -> None:
        self.seats_by_node[seat.node.name].remove(seat)
        seat.handle.kill()

    def disband(self) -> None:
        for seat in self.seats():
            self.drop(seat)

    def reports(self) -> Iterator[tuple[Seat, Report | WorkerLostError]]:
        """From busy workers. Waits a little for the first answer."""
        answers = []
        with suppress(Empty):
            answers.append(self._answers.get(timeout=CENSUS_INTERVAL_S))
            while True:
                answers.append(self._answers.get_nowait())
        for seat, call in answers:
            if seat in self.seats_by_node[seat.node.name] and (report := self._heard(seat, call)) is not None:
                yield seat, report

    def _heard(self, seat: Seat, call: "Future[Any]") -> Report | WorkerLostError | None:
        try:
            report = seat.handle.report_of(call)
        except WorkerLostError as loss:
            self.drop(seat)
            self._census_due_s = -math.inf
            # They may have gone with it, and must not be given its task.
            for neighbour in [other for other in self.seats_by_node[seat.node.name] if other.state == "idle"]:
                neighbour.state, neighbour.started_s = "starting", time.monotonic()
                self.call(neighbour, "answer")
            if seat.state == "starting":
                self._failed_starts[seat.node.name] += 1
                self._last_failure = f"A worker could not start on {seat.node.name}: {loss}"
                logging.getLogger("rushes").warning("%s", self._last_failure)
            return loss if seat.state == "busy" else None
        self.has_news = self.has_news or not isinstance(report, float)
        if seat.state == "starting":
            seat.state, self._failed_starts[seat.node.name] = "idle", 0
        elif seat.state == "retiring":
            self.drop(seat)
        return report
