"""The workers of one Beam process. Beam decides how many threads it has; these keep them within the machine."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rushes.pipelines.runners.local_pool import LocalPool
from rushes.pipelines.runners.placement import Placement, Seat, lack_of_node, suitable
from rushes.pipelines.runners.pool import Handle, Node, this_machine
from rushes.pipelines.runners.terms import Terms
from rushes.pipelines.runners.worker import TICK_S
from rushes.pipelines.stage import AnyStage
from rushes.schemas.errors import SetupError


class Bench:
    """A worker runs one stage, and stays until that is torn down or another stage needs its room."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._duties: dict[Seat, tuple[Terms, AnyStage]] = {}
        self._machine: Node
        """As it was before these workers took their memory."""

    @contextmanager
    def worker(self, terms: Terms, stage: AnyStage, cores: int | None, check: Callable[[], None]) -> Iterator[Handle]:
        """`check` may raise to end the wait for one."""
        while True:
            with self._changed:
                check()
                seat, leaving = self._seat(terms, stage, cores)
                if not (seat or leaving):
                    self._changed.wait(TICK_S)
            if seat:
                break
            self._retire(leaving)
        try:
            yield seat.handle
        except BaseException:
            self._drop(seat)
            raise
        with self._changed:
            seat.state = "idle"
            self._changed.notify_all()

    def has_spare_core(self, cores: int | None) -> bool:
        with self._changed:
            used = sum(seat.resources.cpus for seat in self._duties if seat.state == "busy")
        return 2 * used <= (cores or self._machine.cpus)

    def dismiss(self, terms: Terms, stage: AnyStage) -> None:
        """Those that are idle."""
        with self._changed:
            leaving = [seat for seat, duty in self._duties.items() if duty == (terms, stage) and seat.state == "idle"]
            for seat in leaving:
                seat.state = "retiring"
        self._retire(leaving)

    def kill(self, terms: Terms) -> None:
        with self._changed:
            seats = [seat for seat, duty in self._duties.items() if duty[0] == terms]
        for seat in seats:
            self._drop(seat)

    def _seat(self, terms: Terms, stage: AnyStage, cores: int | None) -> tuple[Seat | None, list[Seat]]:
        """A worker to use, or those that must go first."""
        own = [seat for seat, duty in self._duties.items() if duty == (terms, stage)]
        if seat := next((seat for seat in own if seat.state == "idle"), None):
            seat.state = "busy"
            return seat, []
        if not self._duties:
            self._machine = this_machine(None)
        node, need = replace(self._machine, cpus=cores or self._machine.cpus), stage.resources()
        if not suitable([node], need):
            raise SetupError(f"{lack_of_node(stage.name, need)}. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
        if need.max_workers and len(own) >= need.max_workers:
            return None, []
        placement, seats = Placement([stage], lambda level: False), list(self._duties)
        devices = placement.room(node, seats, 0)
        if devices is None:
            leaving = placement.in_the_way(node, seats, 0, lambda seat: True)
            for seat in leaving:
                seat.state = "retiring"
            return None, leaving
        seat = Seat(node, need, devices, False, LocalPool(terms, cores).start(node, need, devices), 0, 0, "busy")
        self._duties[seat] = terms, stage
        return seat, []

    def _retire(self, seats: list[Seat]) -> None:
        try:
            for call in [seat.handle.call("retire") for seat in seats]:
                call.result()
        finally:
            for seat in seats:
                self._drop(seat)

    def _drop(self, seat: Seat) -> None:
        seat.handle.kill()
        with self._changed:
            self._duties.pop(seat, None)
            self._changed.notify_all()


BENCH = Bench()
