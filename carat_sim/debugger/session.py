"""A run that its user steps through, in either direction, and plays the kernel in."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import Config, Setting
from carat_sim.debugger.accesses import LastAccess
from carat_sim.debugger.diagram import Diagram, Surveyor
from carat_sim.debugger.digests import Departure
from carat_sim.debugger.fork_diagram import fork_diagram
from carat_sim.debugger.history import Mark
from carat_sim.debugger.memory_view import MemoryView
from carat_sim.debugger.patch_marks import PatchMarks
from carat_sim.debugger.replay import Replay, Work
from carat_sim.debugger.saved_view import SavedView
from carat_sim.debugger.stepping import Stepping
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Table
from carat_sim.ir.debug import Location
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.machine.events import Event
from carat_sim.reports.profile import Profile
from carat_sim.simulator.setup import plug_in_files
from carat_sim.variables.evaluation import Evaluator
from carat_sim.variables.expressions import parse
from carat_sim.variables.scope import Scope, frames_of
from carat_sim.variables.values import Value


class Session(Stepping):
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
        super().__init__(Replay((program, *others), config or Config(), args, stdin, _mount))
        self.program, self.config = program, self._replay.config
        backend = self._replay.kernel.bus.backend
        self.backend, self.granule = backend.name, backend.granule
        self.expressions: list[str] = []  # that the user wants shown at every step
        self.selection = 0, 0  # an allocation and an offset in it, for a recording's picture
        self.saved: SavedView | None = None  # if the session came from a recording
        self._caveat = ""  # about an old recording
        self._last_saved = self._work()

    def restarted(self, config: Config) -> Session:
        """The same programs, input, breakpoints and watches, from the start."""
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
        session.watchpoints, session._watches = set(self.watchpoints), self._watches.copy()
        session.expressions = list(self.expressions)
        typed = (each[1] for _, each in sorted(replay.requests.items()) if each[0] == "type")
        session._replay.typed_ahead = [*typed, *replay.typed_ahead]
        return session

    def _work(self) -> object:
        stops = set(self.breakpoints), self.conditions, set(self.watchpoints)
        return *stops, set(self._watches.registers), dict(self._replay.requests)

    @property
    def has_unsaved_work(self) -> bool:
        """Whether the user has set or asked for anything that no recording has."""
        return self._work() != self._last_saved

    def note_saved(self) -> None:
        self._last_saved = self._work()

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
    def finding_report(self) -> str | None:
        if not (finding := self.finding):
            return None
        return (
            self._replay.reports()[-1] if finding.kind == "leak" else self._replay.report(finding)
        )

    @property
    def snapshot_bytes(self) -> int:
        return self._replay.checkpoints.size

    @property
    def memory(self) -> MemoryView:
        return MemoryView(self._replay.kernel)

    @property
    def last_line(self) -> Location | None:
        """Once the run has ended: the last of the user's lines to run, if that was near the end."""
        return self._replay.last_line

    @property
    def settings(self) -> list[tuple[Setting, str]]:
        """Each one, with its value."""
        settings = self._replay.kernel.settings
        return [(settings.declared[key], value) for key, value in settings.written().items()]

    @property
    def compaction(self) -> Compaction | None:
        """The result of the one that the last step has finished."""
        return answer if isinstance(answer := self._replay.answer, Compaction) else None

    def diagram(self, chosen: int = 0, offset: int = 0, most_blocks: int = 24) -> Diagram:
        """The variables, and the blocks that are nearest to them and to a chosen allocation."""
        kernel, move = self._replay.kernel, self._replay.recent_move
        if move and move.cause == "fork" and (move.escapes or move.registers):
            return fork_diagram(move)
        marks = PatchMarks(kernel, move)
        return Surveyor(kernel, marks, (chosen, offset)).diagram(most_blocks)

    def profiling(self) -> Work:
        """Run again to this moment, counting what `profile` needs. It goes on counting after."""
        old = self._replay
        if old.kernel.profiler:
            return
        new = Replay(old.programs, old.config, old.args, old.stdin, old.mount, profile=True)
        new.requests, new.steps_every_move = old.requests, old.steps_every_move
        new.trail, new.typed_ahead = old.trail, old.typed_ahead
        yield from new.seek(old.moment)
        new.marks, new.furthest, self._replay = old.marks, old.furthest, new

    def profile(self) -> Profile | None:
        return self._replay.profile() if self._replay.kernel.profiler else None

    def stats(self) -> dict[str, Any]:
        return self._replay.stats()

    def describe(self) -> list[Table]:
        return self._replay.describe()
