"""A run that its user steps through, in either direction, and plays the kernel in."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.debugger.accesses import LastAccess
from carat_sim.debugger.code_view import CodeView
from carat_sim.debugger.diagram import Diagram, Surveyor
from carat_sim.debugger.digests import Departure
from carat_sim.debugger.goals import Breakpoint, Condition, Goal, Stops
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.memory_view import MemoryView
from carat_sim.debugger.patch_marks import PatchMarks
from carat_sim.debugger.replay import Replay, Work, finish
from carat_sim.debugger.saved_view import SavedView
from carat_sim.debugger.watches import Change, Watches, Watchpoint, register_named
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Table
from carat_sim.ir.debug import Location
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.machine.events import Event
from carat_sim.reports.profile import Profile
from carat_sim.simulator.moves import Move
from carat_sim.simulator.setup import plug_in_files
from carat_sim.variables.evaluation import Evaluator
from carat_sim.variables.expressions import parse
from carat_sim.variables.scope import Scope, frames_of
from carat_sim.variables.values import Value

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
        _mount: MountImage | None = None,
    ) -> None:
        """With no `stdin`, the run waits for `type` whenever the guest reads."""
        self._replay = Replay((program, *others), config or Config(), args, stdin, _mount)
        self.program, self.config = program, self._replay.config
        backend = self._replay.kernel.bus.backend
        self.backend, self.granule = backend.name, backend.granule
        self.breakpoints: set[Breakpoint] = set()
        self.watchpoints: set[Watchpoint] = set()
        self.change: Change | None = None  # after a stop at a watchpoint
        self._conditions: dict[Breakpoint, Condition] = {}
        self._watches = Watches()
        self.expressions: list[str] = []  # that the user wants shown at every step
        self.selection = 0, 0  # an allocation and an offset in it, for a recording's picture
        self.saved: SavedView | None = None  # if the session came from a recording
        self._caveat = ""  # about an old recording
        self.stopped_by = ""  # the kind of thing that ended the last step

    def restarted(self, config: Config) -> Session:
        """The same programs, input and breakpoints, from the start."""
        if set(plug_in_files(config)) - set(plug_in_files(self.config)):
            raise UsageError("a Python plug-in can be named only when a run is first opened")
        replay = self._replay
        first, *others = replay.programs
        # A recording's folder is not on this machine.
        mount = replay.mount if config.mount is self.config.mount is None else None
        session = Session(
            first, config, args=replay.args, stdin=replay.stdin, others=others, _mount=mount
        )
        session.breakpoints, session._conditions = set(self.breakpoints), dict(self._conditions)
        return session

    # Stepping

    def step(self, by: str = "tick", backwards: bool = False) -> None:
        finish(self.stepping(by, backwards))

    def go_to(self, place: Moment | Mark) -> None:
        finish(self.going_to(place))

    def stepping(self, by: str = "tick", backwards: bool = False) -> Work:
        """`step`, a few milliseconds at a time. To pause, stop iterating."""
        self.stopped_by, self.change = "", None
        if by in ("tick", "phase"):
            return self._back_by(by) if backwards else self._replay.guarded(self._on_by(by))
        stops = Stops(self.breakpoints, self._conditions, self.watchpoints, self._watches.registers)
        goal = Goal(self._replay, by, backwards, stops)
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
        attempted = self._replay.kernel.tally["moves_attempted"]
        return instruction, attempted if is_at_start else attempted + 0.5

    def _on_by(self, unit: str) -> Work:
        replay = self._replay
        while not replay.is_stuck:
            replay.tick()
            if unit == "tick" or not self._is_within_phase():
                break
            yield

    def _is_within_phase(self) -> bool:
        return bool((move := self.move) and not move.finished and move.next_phase == move.phase)

    def _back_by(self, unit: str) -> Work:
        replay, (instruction, tick), move = self._replay, self.moment, self.move
        if tick:
            done = 1
            if unit == "phase" and move and move.phase in ("patch escapes", "patch registers"):
                done = move.patched
                if move.phase == "patch registers":
                    done -= len(move.escapes)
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
        replay = self._replay
        start = self._order()
        ticks = 0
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
                self._stop_at(first, goal)
                return
            yield

    def _search_back(self, goal: Goal) -> Work:
        """Replay ever longer stretches of the past, until one has a stop in it."""
        replay = self._replay
        start = self._order()
        window = _FIRST_WINDOW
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
                self._stop_at(found[0], goal)
                return
            end, window = begin, window * 30
        yield from replay.seek(Moment(0))

    def _stop_at(self, mark: Mark, goal: Goal) -> None:
        self.stopped_by = mark.kind
        if mark.kind == "watchpoint":
            write = goal.writes[mark.instruction]
            if not isinstance(write, Change):
                write = self._watches.change(self._replay.kernel, write)
            self.change = write

    # The program's own variables

    def frames(self, most: int = 20) -> list[Location]:
        """Of the running thread in the user's own source, from the innermost."""
        return [each.location for each in islice(frames_of(self._replay.kernel), most)]

    def variables(self, frame: int = 0) -> list[Value]:
        scope = Scope(self._replay.kernel, frame)
        return [Value(scope.memory, name, each) for name, each in scope.locals().items()]

    def globals(self) -> list[Value]:
        scope = Scope(self._replay.kernel, 0)
        return [Value(scope.memory, name, each) for name, each in scope.globals().items()]

    def evaluate(self, expression: str, frame: int = 0) -> Value:
        scope = Scope(self._replay.kernel, frame)
        found = Evaluator(scope).evaluate(parse(expression, scope.types))
        if found.address is not None and found.type.kind != "function":
            scope.memory.require(found.address, found.size)
        return Value(scope.memory, expression.strip(), found)

    def break_at(self, file: str, line: int, condition: str | None = None) -> None:
        """It replaces any breakpoint that the line had."""
        place = self._line_named(file, line)
        if condition is None:
            self._conditions.pop(place, None)
            self.breakpoints.add(place)
        else:
            parsed = parse(condition, Scope(self._replay.kernel, 0).types)
            self._conditions[place] = Condition(condition, parsed)
            self.breakpoints.discard(place)

    def clear(self, file: str, line: int) -> None:
        place = self._line_named(file, line)
        self._conditions.pop(place, None)
        self.breakpoints.discard(place)

    @property
    def conditional_breakpoints(self) -> set[Breakpoint]:
        return set(self._conditions)

    def _line_named(self, file: str, line: int) -> Breakpoint:
        sources = list(self.code.sources)
        named = [each for each in sources if PurePath(each).name == PurePath(file).name]
        if file not in sources and len(named) != 1:
            raise UsageError(f"'{file}' must name just one of: {', '.join(sources)}")
        file = file if file in sources else named[0]
        if not self.code.has_code(file, line):
            raise UsageError(f"{file}:{line} has no code to stop at")
        return file, line

    def watch(self, expression: str, frame: int = 0) -> None:
        scope = Scope(self._replay.kernel, frame)
        found = Evaluator(scope).evaluate(parse(expression, scope.types))
        if found.address is None and expression.strip() in scope.locals():
            self._watches.registers.add(
                register_named(self._replay.kernel, frame, expression.strip())
            )
        else:
            self.watchpoints.add(self._watches.add(self._replay.kernel, expression.strip(), found))

    def clear_watches(self) -> None:
        self.watchpoints.clear()
        self._watches.registers.clear()

    # Playing the kernel. Each of these starts a new future.

    def begin_move(self, address: int, unit: str | None = None, process: int | None = None) -> None:
        self._replay.ask(("move", address, unit or self.config.move_unit, process))

    def swap_out(self, address: int, process: int | None = None) -> None:
        self._replay.ask(("swap out", address, process))

    def compact(self) -> Any:
        return self._replay.ask(("compact",))

    def begin_compaction(self) -> None:
        """`compact`, with each of its moves to be stepped through."""
        self._replay.ask(("begin compaction",))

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
    def departure(self) -> Departure | None:
        """Where the replay of a recording has been found to go otherwise than the recorded run."""
        return self._replay.trail.departure

    @property
    def notice(self) -> str:
        if not (departure := self.departure):
            return self._caveat
        first, last = departure.agreed.instruction, departure.noticed.instruction
        where = f"between instructions {first:,} and {last:,}"
        where = f"at instruction {last:,}" if first == last else where
        maker = f" of carat-sim {self.saved.version}" if self.saved else ""
        return f"This replay departs from the recording{maker} {where}: {departure.reason}."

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
    def system_calls(self) -> list[str]:
        """Those that the last instruction made, as strace writes them."""
        recent = (each for each in self._replay.log if each.instruction >= self.moment[0] - 1)
        return [each.data["line"] for each in recent if each.kind == "syscall"]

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
    def buffered(self) -> bytes:
        """The end of the transcript, which the program has printed but not yet written."""
        return self._replay.buffered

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

    @property
    def compaction(self) -> Compaction | None:
        """The result of the one that the last step has finished."""
        return answer if isinstance(answer := self._replay.answer, Compaction) else None

    def diagram(self, chosen: int = 0, offset: int = 0, most_blocks: int = 24) -> Diagram:
        """The variables, and the blocks that are nearest to them and to a chosen allocation."""
        kernel = self._replay.kernel
        marks = PatchMarks(kernel, self._replay.recent_move)
        return Surveyor(kernel, marks, (chosen, offset)).diagram(most_blocks)

    def profiling(self) -> Work:
        """Run again to this moment, counting what `profile` needs. It goes on counting after."""
        old = self._replay
        if old.kernel.profiler:
            return
        new = Replay(old.programs, old.config, old.args, old.stdin, old.mount, profile=True)
        new.requests, new.steps_every_move = old.requests, old.steps_every_move
        new.trail = old.trail
        yield from new.seek(old.moment)
        new.marks, new.furthest, self._replay = old.marks, old.furthest, new

    def profile(self) -> Profile | None:
        return self._replay.profile() if self._replay.kernel.profiler else None

    def stats(self) -> dict[str, Any]:
        return self._replay.stats()

    def describe(self) -> list[Table]:
        return self._replay.describe()
