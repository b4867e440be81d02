"""The path that one access took through the back end, read off the counters that it changed."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.compiler.guards import accesses
from carat_sim.ir.debug import Location
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Trap

_SIZES = ("table_bytes", "table_refs", "regions")  # totals, not steps of a check


@dataclass(frozen=True)
class LastAccess:
    kind: str  # load or store
    address: int
    size: int
    location: Location | None
    counted: dict[str, int]  # what its check added to each of the back end's counters
    physical: int | None  # None if it was refused


class Tracer:
    """Made just before an instruction, and asked just after it."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._access: tuple[str, int, int, Location | None] | None = None
        if not (thread := kernel.scheduler.current) or not thread.context.has_frames:
            return
        if thread.context.is_in_library:
            return
        frame, self._process = thread.context.top, thread.process.number
        for pointer, size, kind in list(accesses(frame.instruction))[-1:]:
            try:
                values = [
                    interpreter.evaluate(kernel.machine, thread.context, e) for e in (pointer, size)
                ]
            except Trap:
                return
            address, length = (pointer_of(each).address for each in values)
            self._access = kind, address, length, frame.routine.sites[frame.pc].place
            self._before = self._counters()

    def _counters(self) -> dict[str, int]:
        kernel = self._kernel
        return {
            "guards": kernel.machine.counts().guards,
            **kernel.bus.counters(),
            "page_faults": kernel.tally["page_faults"],
            "swap_ins": kernel.tally["swap-in"],
        }

    def result(self, was_refused: bool) -> LastAccess | None:
        if not self._access:
            return None
        counted = {
            name: more
            for name, count in self._counters().items()
            if (more := count - self._before.get(name, 0)) and name not in _SIZES
        }
        pieces = [] if was_refused else self._kernel.space.pieces(self._access[1], 1, self._process)
        return LastAccess(*self._access, counted, pieces[0][1] if pieces else None)
