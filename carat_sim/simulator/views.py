"""Read-only descriptions of the machine's state. They do not change when the machine does."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.debug import Location
from carat_sim.ir.printer import print_instruction
from carat_sim.kernel import naming
from carat_sim.kernel.mover import Mover
from carat_sim.kernel.process import Thread
from carat_sim.kernel.remapper import Remapper
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import WORD
from carat_sim.runtime import registers
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class AllocationInfo:
    id: int
    name: str
    kind: str
    address: int
    size: int
    process: int
    escapes: tuple[int, ...]  # the slots that point to it
    swapped: bool
    pin: str | None  # the reason


@dataclass(frozen=True)
class FrameInfo:
    function: str
    location: Location | None
    instruction: str
    registers: dict[str, object]  # by IR name; pointers are plain addresses


@dataclass(frozen=True)
class ThreadInfo:
    id: int
    process: int
    waiting_for: str | None
    frames: tuple[FrameInfo, ...]  # innermost first


@dataclass(frozen=True)
class Patch:
    holder: str  # the slot or the register
    points_to: str
    old: int
    new: int


def allocation_info(system: System, allocation: Allocation) -> AllocationInfo:
    return AllocationInfo(
        allocation.identity,
        naming.allocation(system, allocation),
        allocation.kind,
        allocation.address,
        allocation.size,
        allocation.process,
        tuple(sorted(allocation.escapes)),
        allocation.is_swapped,
        naming.pin(system, allocation) if allocation.pin else None,
    )


def _without_identity(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_without_identity, value))
    return value & WORD if isinstance(value, int) else value


def thread_info(system: System, thread: Thread) -> ThreadInfo:
    frames = []
    for frame in reversed(thread.frames):
        plan = thread.process.image.code.plan(frame.function)
        values = {
            plan.values[name].name: _without_identity(value)
            if name in plan.pointer_types
            else value
            for name, value in frame.registers.items()
            if name in plan.values
        }
        place = naming.place(system, thread.process.number, ((frame.function, frame.pc),))
        text = print_instruction(plan.steps[frame.pc].instruction)
        frames.append(FrameInfo(frame.function, place, text, values))
    waiting = thread.waiting.what if thread.waiting else None
    return ThreadInfo(thread.number, thread.process.number, waiting, tuple(frames))


class Move:
    """A move that has begun. Its facts fill in as its phases run."""

    def __init__(self, mover: Mover) -> None:
        self._mover = mover
        self.number = mover.number
        self.unit = mover.request.unit
        self.address = mover.request.address
        self.source: range | None = None
        self.target: range | None = None
        self.allocations: list[AllocationInfo] = []
        self.straddlers: list[AllocationInfo] = []  # those that made a page move grow
        self.escapes: list[Patch] = []
        self.stale: list[Patch] = []  # what the paper's tracking leaves unpatched
        self.registers: list[Patch] = []

    @property
    def finished(self) -> bool:
        return self._mover.finished

    @property
    def veto(self) -> str | None:
        return self._mover.veto

    @property
    def frames(self) -> list[tuple[int, int]]:
        """Under remapping, each page's old and new frame."""
        return self._mover.frames if isinstance(self._mover, Remapper) else []

    @property
    def modelled_cycles(self) -> dict[str, int]:
        return self._mover.cycles

    def advance(self) -> str | None:
        """Run the next phase and return its name, or None if the move is over."""
        if self.finished:
            return None
        phase, system = self._mover.advance(), self._mover.system
        if phase == "negotiate" and (agreed := self._mover.agreed):
            self.source = range(agreed.start, agreed.end)
            self.target = range(agreed.target, agreed.target + len(self.source))
            self.allocations = [allocation_info(system, each) for each in agreed.allocations]
            self.straddlers = [allocation_info(system, each) for each in agreed.straddlers]
        elif phase == "find":
            self._name_patches(self._mover, system)
        return phase

    def finish(self) -> Move:
        while self.advance():
            pass
        return self

    def _name_patches(self, mover: Mover, system: System) -> None:
        def patch(holder: str, identity: int, old: int) -> Patch:
            target = naming.pointer(system, system.table.live[identity], old & WORD)
            return Patch(holder, target, old & WORD, registers.moved(old, mover.delta) & WORD)

        self.escapes = [
            patch(naming.slot(system, p.slot), p.identity, p.old) for p in mover.escapes
        ]
        self.stale = [patch(naming.slot(system, p.slot), p.identity, p.old) for p in mover.missed]
        self.registers = [
            patch(naming.register(system.threads[p.thread], p.depth, p.register), p.identity, p.old)
            for p in mover.registers
        ]
