"""The path that one access took through the back end, read off the counters that it changed."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.compiler.guards import accesses
from carat_sim.ir.debug import Location
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import WORD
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

    def __init__(self, system: System) -> None:
        self._system = system
        self._access: tuple[str, int, int, Location | None] | None = None
        if not (thread := system.current) or not thread.frames:
            return
        frame, self._process = thread.frames[-1], thread.process.number
        plan = thread.process.image.code.plan(frame.function)
        for pointer, size, kind in list(accesses(plan.steps[frame.pc].instruction))[-1:]:
            cpu = cpu_for(system, thread)
            try:
                address, length = (cpu.evaluate(each, frame) & WORD for each in (pointer, size))
            except Trap:
                return
            self._access = kind, address, length, plan.sites[frame.pc].place
            self._before = self._counters()

    def _counters(self) -> dict[str, int]:
        system = self._system
        return {
            "guards": system.guards_executed(),
            **system.bus.counters(),
            "page_faults": system.tally["page_faults"],
            "swap_ins": system.tally["swap-in"],
        }

    def result(self, was_refused: bool) -> LastAccess | None:
        if not self._access:
            return None
        counted = {
            name: more
            for name, count in self._counters().items()
            if (more := count - self._before.get(name, 0)) and name not in _SIZES
        }
        pieces = [] if was_refused else self._system.pieces(self._access[1], 1, self._process)
        return LastAccess(*self._access, counted, pieces[0][1] if pieces else None)
