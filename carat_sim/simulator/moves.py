"""A move as its user sees it: named facts, which fill in as its phases run."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.debug import Location
from carat_sim.kernel import naming
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.remapper import Remapper
from carat_sim.kernel.system import storage
from carat_sim.machine.pointers import WORD
from carat_sim.runtime import registers
from carat_sim.runtime.patches import EscapePatch, RegisterPatch
from carat_sim.simulator.views import AllocationInfo, allocation_info


@dataclass(frozen=True)
class Patch:
    holder: str  # the slot or the register
    points_to: str
    old: int
    new: int
    allocation: int = 0  # the id of what it points to
    is_moving: bool = False  # the slot itself lies in what moves


class Move:
    def __init__(self, mover: Mover, namer: naming.Namer = naming.allocation) -> None:
        self._mover, self._namer = mover, namer
        system = mover.system
        self.number = mover.number
        self.unit = mover.request.unit
        self.address = mover.request.address
        self.cause = mover.request.cause
        self.phases = mover.phases
        self.phase: str | None = None  # the one that ran last, in whole or in part
        asked = system.table.containing(self.address)
        self.subject = namer(system, asked) if asked else None
        self.threads = len(system.threads)
        self.source: range | None = None
        self.target: range | None = None
        self.allocations: list[AllocationInfo] = []
        self.straddlers: list[AllocationInfo] = []  # those that made a page move grow
        self.escapes: list[Patch] = []
        self.stale: list[Patch] = []  # what the paper's tracking leaves unpatched
        self.registers: list[Patch] = []
        self.pinned: AllocationInfo | None = None  # the cause of a veto
        self.pinned_at: Location | None = None
        self.shootdowns = 0

    @property
    def finished(self) -> bool:
        return self._mover.finished

    @property
    def veto(self) -> str | None:
        return self._mover.veto

    @property
    def patched(self) -> int:
        """How many pointers have their new value: first the escapes, then the registers."""
        return self._mover.escapes_patched + self._mover.registers_patched

    @property
    def pages(self) -> list[int]:
        """Under remapping, the virtual pages that get new frames."""
        return self._mover.pages if isinstance(self._mover, Remapper) else []

    @property
    def frames(self) -> list[tuple[int, int]]:
        """Under remapping, each page's old and new frame."""
        return self._mover.frames if isinstance(self._mover, Remapper) else []

    @property
    def modelled_cycles(self) -> dict[str, int]:
        return self._mover.cycles

    def advance(self) -> str | None:
        """Run the next phase and return its name, or None if the move is over."""
        return self._go(whole_phase=True)

    def step(self) -> str | None:
        """Like `advance`, but patch only one pointer."""
        return self._go(whole_phase=False)

    def finish(self) -> Move:
        while self.advance():
            pass
        return self

    def _go(self, whole_phase: bool) -> str | None:
        if self.finished:
            return None
        before = self._shootdowns_so_far()
        self.phase = self._mover.advance() if whole_phase else self._mover.step()
        self.shootdowns += self._shootdowns_so_far() - before
        if self.phase == "negotiate":
            self._name_agreement()
        elif self.phase == "find":
            self._name_patches()
        return self.phase

    def _shootdowns_so_far(self) -> int:
        system = self._mover.system
        return system.bus.backend.counters().get("shootdowns", 0) if system.pager else 0

    def _name_agreement(self) -> None:
        mover, system = self._mover, self._mover.system
        if agreed := mover.agreed:
            self.source = range(agreed.start, agreed.end)
            self.target = range(agreed.target, agreed.target + len(self.source))
            self.allocations = [allocation_info(system, a, self._namer) for a in agreed.allocations]
            self.straddlers = [allocation_info(system, a, self._namer) for a in agreed.straddlers]
        elif mover.pinned and (pin := mover.pinned.pin):
            self.pinned = allocation_info(system, mover.pinned, self._namer)
            self.pinned_at = naming.place(system, pin.process, pin.trace)

    def _name_patches(self) -> None:
        mover, system, source = self._mover, self._mover.system, self.source or range(0)

        def patch(holder: str, each: EscapePatch | RegisterPatch, is_moving: bool) -> Patch:
            old, new = each.old & WORD, registers.moved(each.old, each.delta) & WORD
            target = naming.pointer(system, system.table.live[each.identity], old, self._namer)
            return Patch(holder, target, old, new, each.identity, is_moving)

        def in_memory(each: EscapePatch) -> Patch:
            is_moving = 0 <= each.slot - storage(source.start) < len(source)
            return patch(naming.slot(system, each.slot, self._namer), each, is_moving)

        self.escapes = list(map(in_memory, mover.escapes))
        self.stale = list(map(in_memory, mover.missed))
        self.registers = [
            patch(naming.register(system.threads[p.thread], p.depth, p.register), p, False)
            for p in mover.registers
        ]
