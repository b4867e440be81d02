"""What every kind of move has: a request, and phases that run one at a time.

A move is plain data between phases, so it can be paused, inspected and put in a snapshot.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from carat_sim.kernel.memory.allocator import Allocator

_LINE = 64


@dataclass(frozen=True)
class Request:
    """`unit` is page or allocation. `cause` says who asked, and swap-out also says where to."""

    unit: str
    address: int
    cause: str
    target: int | None = None  # if the kernel has a place in mind
    end: int | None = None  # if it wants more than one page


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
        self.phase += 1
        self._run(name)
        if "move" in events.wanted:
            events.emit("move", move=self.number, phase=name, **self._event(name))
        return name

    def step(self) -> str:
        """The smallest step that there is."""
        return self.advance()

    def _event(self, phase: str) -> dict[str, object]:
        if phase == "request":
            request = self.request
            return {"unit": request.unit, "address": request.address, "cause": request.cause}
        return {"veto": self.veto} if self.veto else self._facts(phase)

    def _refuse(self, reason: str) -> None:
        self.veto = reason
        self._tally["moves_vetoed"] += 1
        self.phase = self.phases.index("resume")

    def _cost(self, name: str) -> int:
        return self._allocator.settings.number(f"cost.{name}")

    def _copy_cycles(self, size: int) -> int:
        return self._cost("allocate") + self._cost("copy_line") * -(-size // _LINE)
