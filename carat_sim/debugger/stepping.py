"""The part of a session that moves it: the steps, and the places where they stop."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePath

from carat_sim.debugger import causes
from carat_sim.debugger.code_view import CodeView
from carat_sim.debugger.goals import Breakpoint, Condition, Goal, Stops
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.replay import Replay, Work, finish
from carat_sim.debugger.watches import Change, InRegister, Watches, Watchpoint, register_named
from carat_sim.errors import UsageError
from carat_sim.kernel.checker.findings import Cause, Finding
from carat_sim.simulator.moves import Move
from carat_sim.variables.evaluation import Evaluator
from carat_sim.variables.expressions import parse
from carat_sim.variables.rehearsal import check_condition
from carat_sim.variables.scope import Scope

_TICKS_BEFORE_RUNNING = 150  # most steps are short, and ticking never overshoots
_FIRST_WINDOW = 1000  # instructions that a search looks back over at first


class Stepping:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.breakpoints: set[Breakpoint] = set()
        self.watchpoints: set[Watchpoint] = set()
        self._conditions: dict[Breakpoint, Condition] = {}
        self._watches = Watches()
        self.stopped_by = ""  # the kind of thing that ended the last step
        self.remark = ""  # a sentence about that, if there is more to say
        self.change: Change | None = None  # after a stop at a watchpoint
        self._finding: Finding | None = None  # after a stop at one

    @property
    def moment(self) -> Moment:
        return self._replay.moment

    @property
    def move(self) -> Move | None:
        return self._replay.current_move

    @property
    def code(self) -> CodeView:
        return CodeView(self._replay.kernel)

    # Steps

    def step(self, by: str = "tick", backwards: bool = False) -> None:
        finish(self.stepping(by, backwards))

    def go_to(self, place: Moment | Mark) -> None:
        finish(self.going_to(place))

    def stepping(self, by: str = "tick", backwards: bool = False) -> Work:
        """`step`, a few milliseconds at a time. To pause, stop iterating."""
        passed = self._finding
        self._forget_stop()
        if by in ("tick", "phase"):
            return self._back_by(by) if backwards else self._replay.guarded(self._on_by(by))
        stops = Stops(self.breakpoints, self._conditions, self.watchpoints, self._watches.registers)
        goal = Goal(self._replay, by, backwards, stops)
        return (
            self._search_back(goal)
            if backwards
            else self._replay.guarded(self._search_on(goal, passed))
        )

    def _forget_stop(self) -> None:
        self.stopped_by = self.remark = ""
        self.change = self._finding = None

    def going_to(self, place: Moment | Mark) -> Work:
        replay = self._replay
        if place[:2] != self.moment:
            self._forget_stop()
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

    def _search_on(self, goal: Goal, passed: Finding | None) -> Work:
        replay = self._replay
        start = self._order()
        untold = None if passed else (*start, "finding")  # another step may have stopped just here
        ticks = 0
        while not replay.is_stuck:
            found: list[Mark] = []
            with goal.listening(found.append):
                if (ticks := ticks + 1) < _TICKS_BEFORE_RUNNING:
                    replay.tick()
                else:
                    replay.leap(None)
            ahead = (each for each in found if each[:2] > start or each == untold)
            if first := min(ahead, default=None):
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
        self.remark = goal.problems.get(mark.instruction, "")
        self._finding = None if mark.move else goal.findings.get(mark.instruction)
        if mark.kind == "watchpoint":
            write = goal.writes[mark.instruction]
            if not isinstance(write, Change):
                write = self._watches.change(self._replay.kernel, write)
            self.change = write
            who = f"Line {write.location.line}" if write.location else "The library"
            self.remark = (
                f"{who} changed {write.new.name} from {write.old.text} to {write.new.text}."
            )

    # Findings

    @property
    def findings(self) -> list[Finding]:
        """Those so far, with the one that the next instruction is about to make."""
        made, ahead = self._replay.findings, self._finding
        is_made = not ahead or any(_place(each) == _place(ahead) for each in made)
        return made if is_made or not ahead else [*made, ahead]

    @property
    def finding(self) -> Finding | None:
        """The one that it has stopped at, or has just passed, or ended with."""
        made = self._replay.findings
        is_fresh = made and made[-1].first.instruction >= self.moment.instruction - 1
        return self._finding or (made[-1] if is_fresh else None)

    def go_to_cause(self, finding: Finding | None = None) -> None:
        finish(self.going_to_cause(finding))

    def going_to_cause(self, finding: Finding | None = None) -> Work:
        replay = self._replay
        if not (finding := finding or self.finding or next(reversed(self.findings), None)):
            raise UsageError("the checker has found nothing yet")
        block = replay.kernel.table.get(finding.identity) if finding.cause is Cause.MADE else None
        if finding.cause is Cause.MADE and (not finding.identity or (block and block.symbol)):
            raise UsageError("that object was not made during the run, so there is nowhere to go")
        return self._to_cause(finding)

    def _to_cause(self, finding: Finding) -> Work:
        replay = self._replay
        self._forget_stop()
        if finding.cause is Cause.CALLED:
            sites = replay.kernel.names.codes[finding.first.process].routine(finding.identity).sites
            start = {(e.place.file, e.place.line) for e in sites[:1] if e.place}
            yield from replay.seek(Moment(finding.first.instruction))
            yield from self._search_back(
                Goal(replay, "fault", True, Stops(start, {}, set(), set()))
            )
        else:
            yield from causes.seek_cause(replay, finding)
        self.stopped_by = "cause"
        self.remark = f"This line {causes.deed(finding)}: {finding.kind} at line {finding.line}."

    # Breakpoints and watches

    def break_at(self, file: str, line: int, condition: str | None = None) -> None:
        """It replaces any breakpoint that the line had."""
        place = self._line_named(file, line)
        if condition is None:
            self._conditions.pop(place, None)
            self.breakpoints.add(place)
        else:
            check_condition(self._replay.kernel, condition, *place)
            self._conditions[place] = Condition(condition)
            self.breakpoints.discard(place)

    def clear(self, file: str, line: int) -> None:
        place = self._line_named(file, line)
        self._conditions.pop(place, None)
        self.breakpoints.discard(place)

    @property
    def conditional_breakpoints(self) -> set[Breakpoint]:
        return set(self._conditions)

    @property
    def conditions(self) -> dict[Breakpoint, str]:
        return {place: each.text for place, each in self._conditions.items()}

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
            found = replace(found, address=found.address and scope.memory.meaning(found.address))
            self.watchpoints.add(self._watches.add(self._replay.kernel, expression.strip(), found))

    @property
    def watches(self) -> dict[Watchpoint | InRegister, str]:
        """Each one, with its name."""
        kernel = self._replay.kernel
        in_memory = [
            (each, self._watches.name_of(kernel, each)) for each in sorted(self.watchpoints)
        ]
        in_registers = [(each, each.name) for each in sorted(self._watches.registers)]
        return dict([*in_memory, *in_registers])

    def unwatch(self, which: Watchpoint | InRegister | str) -> None:
        """By a key of `watches`, or by its name."""
        ended = {key for key, name in self.watches.items() if which in (key, name)}
        if not ended:
            raise UsageError(f"'{which}' is not being watched")
        self.watchpoints -= ended
        self._watches.registers -= ended

    def share_stops(self, other: Stepping) -> None:
        """From now on, the two have one set of breakpoints and watches."""
        self.breakpoints, self._conditions = other.breakpoints, other._conditions
        self.watchpoints, self._watches = other.watchpoints, other._watches

    def clear_watches(self) -> None:
        self.watchpoints.clear()
        self._watches.registers.clear()


def _place(finding: Finding) -> tuple[str, str | None, int | None]:
    return finding.kind, finding.file, finding.line
