"""A run that its user steps through, in either direction, and plays the kernel in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.debugger.accesses import LastAccess
from carat_sim.debugger.code_view import CodeView
from carat_sim.debugger.goals import Breakpoint, Goal, Watchpoint
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.memory_view import MemoryView
from carat_sim.debugger.replay import Replay, Work, finish
from carat_sim.libc.mount import RememberingMount
from carat_sim.machine.events import Event
from carat_sim.protection.backend import Table
from carat_sim.simulator.moves import Move

_TICKS_BEFORE_RUNNING = 150  # most steps are short, and ticking never overshoots
_FIRST_WINDOW = 1000  # instructions that a search looks back over at first


class Session:
    def __init__(
        self,
        program: Program,
        config: Config | None = None,
        *,
        args: Sequence[str] = (),
        stdin: bytes | None = None,
        others: Sequence[Program] = (),
        _mount: RememberingMount | None = None,
    ) -> None:
        """With no `stdin`, the run waits for `type` whenever the guest reads."""
        self._replay = Replay((program, *others), config or Config(), args, stdin, _mount)
        self.program, self.config = program, self._replay.config
        backend = self._replay.kernel.bus.backend
        self.backend, self.granule = backend.name, backend.granule
        self.breakpoints: set[Breakpoint] = set()
        self.watchpoints: set[Watchpoint] = set()
        self.notice = ""  # for whoever opens a recording that may not replay exactly
        self.stopped_by = ""  # the kind of thing that ended the last step

    # Stepping

    def step(self, by: str = "tick", backwards: bool = False) -> None:
        finish(self.stepping(by, backwards))

    def go_to(self, place: Moment | Mark) -> None:
        finish(self.going_to(place))

    def stepping(self, by: str = "tick", backwards: bool = False) -> Work:
        """`step`, a few milliseconds at a time. To pause, stop iterating."""
        self.stopped_by = ""
        if by in ("tick", "phase"):
            return self._back_by(by) if backwards else self._replay.guarded(self._on_by(by))
        goal = Goal(self._replay, by, backwards, self.breakpoints, self.watchpoints)
        return self._search_back(goal) if backwards else self._replay.guarded(self._search_on(goal))

    def going_to(self, place: Moment | Mark) -> Work:
        replay = self._replay
        yield from replay.seek(place if isinstance(place, Moment) else Moment(place.instruction))
        while isinstance(place, Mark) and self._order() < place[:2] and not replay.is_stuck:
            replay.tick()

    def _order(self) -> tuple[int, float]:
        """Now, in a form that can be compared with a mark."""
        (instruction, tick), move = self.moment, self.move
        if not tick:
            return instruction, 0
        is_at_start = move is not None and move.phase == "request"
        return instruction, self._replay.kernel.tally["moves_attempted"] + 0.5 * (not is_at_start)

    def _on_by(self, unit: str) -> Work:
        replay = self._replay
        while not replay.is_stuck:
            replay.tick()
            if unit == "tick" or not self._is_within_phase():
                break
            yield

    def _is_within_phase(self) -> bool:
        if not (move := self.move):
            return False
        ends = {"patch escapes": 0, "patch registers": len(move.registers)}
        return move.phase in ends and move.patched < len(move.escapes) + ends[move.phase]

    def _back_by(self, unit: str) -> Work:
        replay, (instruction, tick), move = self._replay, self.moment, self.move
        if tick:
            done = 1
            if unit == "phase" and move and move.phase in ("patch escapes", "patch registers"):
                done = move.patched - len(move.escapes) * (move.phase == "patch registers")
            yield from replay.seek(Moment(instruction, tick - max(done, 1)))
        elif instruction:
            # How many ticks came before this instruction is learnt only by passing them again.
            yield from replay.seek(last := Moment(instruction - 1))
            if replay.has_ticks_ahead():
                while replay.moment.instruction < instruction:
                    last = replay.moment
                    replay.tick()
                yield from replay.seek(last)

    def _search_on(self, goal: Goal) -> Work:
        replay, start, ticks = self._replay, self._order(), 0
        while not replay.is_stuck:
            found: list[Mark] = []
            with goal.listening(found.append):
                if (ticks := ticks + 1) < _TICKS_BEFORE_RUNNING:
                    replay.tick()
                else:
                    replay.leap(None)
            if first := min((each for each in found if each[:2] > start), default=None):
                if first[:2] != self._order():
                    yield from self.going_to(first)
                self.stopped_by = first.kind
                return
            yield

    def _search_back(self, goal: Goal) -> Work:
        """Replay ever longer stretches of the past, until one has a stop in it."""
        replay, start, window = self._replay, self._order(), _FIRST_WINDOW
        end = start[0] + 1
        while end > 0:
            begin = max(0, end - window, replay.checkpoints.before(end - 1).snapshot.instruction)
            yield from replay.seek(Moment(begin), traced=0)
            found: list[Mark] = []
            while replay.moment.instruction < end and not replay.is_stuck:
                with goal.listening(found.append):
                    replay.leap(end)
                found[:] = sorted(each for each in found if each[:2] < start)[-1:]
                yield
            if found:
                yield from self.going_to(found[0])
                self.stopped_by = found[0].kind
                return
            end, window = begin, window * 30
        yield from replay.seek(Moment(0))

    # Playing the kernel. Each of these starts a new future.

    def begin_move(self, address: int, unit: str | None = None, process: int | None = None) -> None:
        self._replay.ask(("move", address, unit or self.config.move_unit, process))

    def swap_out(self, address: int, process: int | None = None) -> None:
        self._replay.ask(("swap out", address, process))

    def compact(self) -> Any:
        return self._replay.ask(("compact",))

    def protect(self, address: int, size: int, permission: str, process: int | None = None) -> None:
        self._replay.ask(("protect", address, size, permission, process))

    def crash(self) -> None:
        self._replay.ask(("crash",))

    def type(self, text: str) -> None:
        """Give the guest input. Empty text ends it."""
        self._replay.ask(("type", text))

    # Looking

    @property
    def moment(self) -> Moment:
        return self._replay.moment

    @property
    def furthest(self) -> int:
        return self._replay.furthest

    @property
    def marks(self) -> set[Mark]:
        return self._replay.marks

    @property
    def move(self) -> Move | None:
        return self._replay.current_move

    @property
    def last_access(self) -> LastAccess | None:
        return self._replay.last_access

    @property
    def log(self) -> list[Event]:
        return list(self._replay.log)

    @property
    def awaits_input(self) -> bool:
        return self._replay.is_stuck and self.status is None

    @property
    def status(self) -> int | None:
        return self._replay.status

    @property
    def transcript(self) -> bytes:
        """Output, error output and what was typed, in the order that a terminal would show."""
        return self._replay.transcript

    @property
    def fault_report(self) -> str | None:
        """Of a fault that has just happened, or that ended the run."""
        faults, now = self._replay.faults, self.moment.instruction
        is_fresh = faults and (self.status is not None or faults[-1].instruction >= now - 1)
        return self._replay.report(faults[-1]) if is_fresh else None

    @property
    def snapshot_bytes(self) -> int:
        return self._replay.checkpoints.size

    @property
    def memory(self) -> MemoryView:
        return MemoryView(self._replay.kernel)

    @property
    def code(self) -> CodeView:
        return CodeView(self._replay.kernel)

    def stats(self) -> dict[str, Any]:
        return self._replay.stats()

    def describe(self) -> list[Table]:
        return self._replay.describe()
