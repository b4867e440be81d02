"""What every kind of move has: a request, and phases that run one at a time.

A move is plain data between phases, so it can be paused, inspected and put in a snapshot.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from carat_sim.kernel.memory import prices
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapePatches, RegisterPatch

_BILLED_AS = {"swap-out": "swap", "swap-in": "swap", "fork": "forks"}  # by a move's cause


@dataclass(frozen=True)
class Request:
    """`unit` is page or allocation, or process for a fork. `cause` says who asked."""

    unit: str
    address: int
    cause: str
    target: int | None = None  # if the kernel has a place in mind
    end: int | None = None  # if it wants more than one page
    process: int | None = None  # whose page, if a forked child has one at the same address


class PhasedMove(ABC):
    phases: tuple[str, ...]

    def __init__(self, allocator: Allocator, request: Request) -> None:
        self.request = request
        self._allocator = allocator
        self._tally = allocator.space.tally
        self._tally["moves_attempted"] += 1
        self.number = self._tally["moves_attempted"]
        self.phase = 0  # the index of the next phase to run
        self.veto: str | None = None
        self.cycles: dict[str, int] = {}
        # Reading the bill is slow, so it is done only for a move that someone is looking at.
        self.is_watched = "move" in allocator.space.machine.events.wanted
        self._bill_before: dict[str, int] = {}

    @abstractmethod
    def _run(self, phase: str) -> None: ...

    @abstractmethod
    def _facts(self, phase: str) -> dict[str, object]:
        """For the event of a phase, if the move has not been vetoed."""

    @property
    def finished(self) -> bool:
        return self.phase == len(self.phases)

    def finish(self) -> bool:
        """Run the remaining phases, and say whether the memory moved."""
        while not self.finished:
            self.advance()
        return self.veto is None

    def advance(self) -> str:
        """Run one phase, and return its name."""
        name, events = self.phases[self.phase], self._allocator.space.machine.events
        if self.is_watched and not self.phase:
            self._bill_before = self._allocator.space.bill()
        self.phase += 1
        self._run(name)
        if self._bill_before and self.finished:
            self._add_other_charges()
        if "move" in events.wanted:
            events.emit("move", move=self.number, phase=name, **self._event(name))
        return name

    def _add_other_charges(self) -> None:
        """A move also makes work for the back end and for swap, which count it themselves."""
        bill = self._allocator.space.bill()
        rise = {cause: cycles - self._bill_before[cause] for cause, cycles in bill.items()}
        rise[_BILLED_AS.get(self.request.cause, "moves")] -= sum(self.cycles.values())
        self.cycles = self.cycles | {cause: cycles for cause, cycles in rise.items() if cycles}

    def step(self) -> str:
        """The smallest step that there is."""
        return self.advance()

    def _event(self, phase: str) -> dict[str, object]:
        if phase == "request":
            request = self.request
            return {"unit": request.unit, "address": request.address, "cause": request.cause}
        if self.veto:
            return {"veto": self.veto} | ({"modelled_cycles": self.cycles} if self.cycles else {})
        return self._facts(phase)

    def _refuse(self, reason: str) -> None:
        self.veto = reason
        self._tally["moves_vetoed"] += 1
        self.phase = self.phases.index("resume")

    def _cost(self, name: str) -> int:
        return self._allocator.settings.number(f"cost.{name}")

    def _price(
        self, size: int, allocations: int = 0, escapes: int = 0, registers: int = 0, stops: int = 0
    ) -> None:
        """The four parts of CARAT's Table 3 and the stop, in modelled cycles."""
        bus = self._allocator.space.bus
        self.cycles = {
            "page_expand": self._cost("expand") * allocations,
            "patch_escapes": self._cost("patch_escape") * escapes,
            "patch_registers": self._cost("patch_register") * registers,
            "allocate_and_copy": prices.of_copy(bus, size),
            "stop_world": prices.of_stop(bus) * stops,
        }


class PatchingMove(PhasedMove):
    """One that patches pointers. It can be stepped a pointer at a time."""

    def __init__(self, allocator: Allocator, request: Request) -> None:
        super().__init__(allocator, request)
        self.pinned: Allocation | None = None  # the allocation behind a veto
        self.escapes = EscapePatches()
        self.missed = EscapePatches()  # by the paper's tracking
        self.registers: list[RegisterPatch] = []
        self.escapes_patched = self.registers_patched = 0

    @abstractmethod
    def _patch_slots(self, patches: EscapePatches) -> None: ...

    @abstractmethod
    def _patch_register(self, patch: RegisterPatch) -> None: ...

    def step(self) -> str:
        """Patch one pointer, or else run one phase. Returns the phase's name."""
        name = self.phases[self.phase]
        if name == "patch escapes" and self.escapes_patched + 1 < len(self.escapes):
            self._patch_escapes(self.escapes_patched + 1)
        elif name == "patch registers" and self.registers_patched + 1 < len(self.registers):
            self._patch_registers(self.registers_patched + 1)
        else:
            self.advance()
        return name

    def _facts(self, phase: str) -> dict[str, object]:
        facts: dict[str, dict[str, object]] = {
            "find": {"escapes": len(self.escapes), "registers": len(self.registers)},
            "patch escapes": {"patched": len(self.escapes)},
            "patch registers": {"patched": len(self.registers)},
            "resume": {"modelled_cycles": self.cycles},
        }
        return facts.get(phase, {})

    def _patch_escapes(self, upto: int) -> None:
        self._patch_slots(self.escapes.between(self.escapes_patched, upto))
        self.escapes_patched = upto

    def _patch_registers(self, upto: int) -> None:
        for patch in self.registers[self.registers_patched : upto]:
            self._patch_register(patch)
        self.registers_patched = upto
