"""A simulator that can be at any moment of its run. Going back is a snapshot and a replay."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.debugger.accesses import LastAccess, Tracer
from carat_sim.debugger.code_view import CodeView
from carat_sim.debugger.digests import Digest, Trail, digest_of
from carat_sim.debugger.history import Checkpoint, Checkpoints, Mark, Moment
from carat_sim.debugger.inner_moves import KernelWork
from carat_sim.debugger.system_calls import SystemCallTap
from carat_sim.errors import CaratSimError, UsageError
from carat_sim.ir.debug import Location
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.moves.phases import PhasedMove
from carat_sim.machine.events import KINDS, Event
from carat_sim.machine.pointers import SWAPPED
from carat_sim.simulator.moves import Move
from carat_sim.simulator.simulator import Simulator

Request = tuple[Any, ...]  # a name, and its arguments
Work = Iterator[None]  # yields often, and can be dropped at any of those points

DEFAULTS = {"kernel.terminal": "all"}  # where a debugger's differ from those of `run`
FREQUENT = frozenset(("allocate", "free", "escape"))
_LOG_LENGTH = 500
_LOGGED_STRETCH = 5000  # in longer stretches, logging the frequent events would slow the run
_TRACED_STRETCH = 24  # the last instructions of a replay are stepped, to see their accesses
_SLICE_SECONDS = 0.015
_CHECKPOINT_SECONDS = 0.03
_STEPPABLE = ("schedule", "sim_move", "swap-out", "fork")


class Replay(Simulator):
    _has_probes = True

    def __init__(
        self,
        programs: Sequence[Program],
        config: Config,
        args: Sequence[str],
        stdin: bytes | None,
        mount: MountImage | None = None,
        profile: bool = False,
    ) -> None:
        self.programs = tuple(programs)
        self.args = tuple(args)
        self.stdin = stdin
        # A replay must not write a file twice, nor read what the future wrote.
        settings = {**DEFAULTS, **config.settings, "mount.writes": "memory"}
        config = replace(config, settings=settings)
        if not mount and config.mount is not None:
            mount = MountImage(Path(config.mount))
        self.mount = self._image = mount
        super().__init__(programs[0], config, args=args, stdin=stdin or b"", profile=profile)
        self._services.terminal.typed = bytearray() if stdin is None else None
        self._services.terminal.transcript = bytearray()
        for other in programs[1:]:
            self.spawn(other)
        self.moment = Moment(0)
        self.end: Moment | None = None  # where this future ends or waits for input, once known
        self.furthest = 0
        self.requests: dict[Moment, Request] = {}
        self.typed_ahead: list[str] = []  # lines from an earlier run, for when this one reads
        self.last_line: Location | None = None  # of the user's, that a tick has run
        self.marks: set[Mark] = set()
        self.log: deque[Event] = deque(maxlen=_LOG_LENGTH)
        self.current_move: Move | None = None
        self.steps_every_move = True  # an older recording counts its ticks without inner moves
        self._work: KernelWork | None = None  # that has stopped at the current move
        self._last_move: tuple[Move, int] | None = None  # and its instruction
        self.last_access: LastAccess | None = None
        self.answer: object = None  # to the request that the last tick made
        self.checkpoints = Checkpoints()
        self.trail = Trail()
        self.on_system_call: Callable[[Event], object] | None = None  # for a step that seeks one
        self._tap = SystemCallTap(self._note_system_call)
        self.kernel, self.probes = self._kernel, self._machine.probes
        self._slice = 1000
        self._unsaved = self._snapshot_seconds = 0.0
        self.subscribe(self._note, set(KINDS) - FREQUENT)
        self._kernel.loop.run(0, stop_short=True)
        self._checkpoint()

    @property
    def is_stuck(self) -> bool:
        """Whether no tick can follow, as things stand."""
        has_work = self._is_moving or self.moment in self.requests
        return self.status is not None or (self.kernel.traps.awaits_input and not has_work)

    @property
    def _is_moving(self) -> bool:
        return bool(self._work or (self.current_move and not self.current_move.finished))

    @property
    def recent_move(self) -> Move | None:
        """The current one, or one that ended only a few instructions ago."""
        if self._last_move and self.moment.instruction - self._last_move[1] < _TRACED_STRETCH:
            return self._last_move[0]
        return None

    @property
    def transcript(self) -> bytes:
        return bytes(self._services.terminal.transcript or b"") + self.buffered

    def digest(self) -> Digest:
        return digest_of(self.kernel, self.transcript)

    def _arrive(self, moment: Moment) -> None:
        self.moment = moment
        self.trail.visit(moment, self.digest)
        if self.is_stuck and self.status is None and self.typed_ahead:
            self.requests[moment] = "type", self.typed_ahead.pop(0)
        if self.is_stuck:
            self.end = moment
            self.trail.stop(moment, has_ended=self.status is not None)

    def follow(self, digests: dict[Moment, Digest], moment: Moment) -> None:
        """Replay a recording, from the start to the moment at which it was saved."""
        self.trail.expect(digests, moment)
        self._arrive(self.moment)
        finish(self.seek(moment))
        if self.moment != moment:
            self.trail.depart(self.moment, "it never comes to the moment that was saved")

    def has_ticks_ahead(self) -> bool:
        """Whether anything comes between now and the next instruction, which has run before."""
        now = self.moment.instruction
        moves = (mark for mark in self.marks if mark.instruction == now and mark.move)
        return any(moves) or any(at.instruction == now for at in self.requests)

    def mark_of(self, event: Event) -> Mark | None:
        """Where to stop, to see an event. A move counts once."""
        if event.kind == "finding":
            return Mark(event.instruction, 0, "finding")
        if event.kind != "move":
            return Mark(event.instruction + 1, 0, event.kind)
        if event.data["phase"] != "request":
            return None
        if self.steps_every_move or event.data["cause"] in (*_STEPPABLE, "user"):
            return Mark(event.instruction, event.data["move"], "move")
        return Mark(event.instruction + 1, 0, "move")

    def _note(self, event: Event) -> None:
        if event.kind == "escape" and (holder := self.kernel.names.holder_of(event.data["slot"])):
            from_end = self.kernel.space.address_of(event.data["slot"]) - holder.end
            event = replace(event, data=event.data | {"holder": (holder.identity, from_end)})
        if event.kind != "move" or event.data["phase"] in ("request", "resume"):
            self.log.append(event)
        if event.kind in ("move", "fault", "finding") and (mark := self.mark_of(event)):
            self.marks.add(mark)

    def _note_system_call(self, line: str) -> None:
        self.log.append(event := Event("syscall", self.instructions, {"line": line}))
        if self.on_system_call:
            self.on_system_call(event)

    def _log_frequent(self, is_logged: bool) -> Callable[[], None]:
        """Returns a function that stops it."""
        is_tapped = is_logged or self.on_system_call
        self._services.terminal.host.syscalls = self._tap if is_tapped else None
        return self.subscribe(self._note, FREQUENT if is_logged else ())

    # One tick

    def tick(self) -> None:
        now, is_request = self.moment, self.moment in self.requests and not self._is_moving
        try:
            self._tick()
        except UsageError as refusal:
            if not is_request:
                raise
            # It was accepted once, so this is a recording that has gone astray. Go on without it.
            self.trail.depart(now, f"the request '{self.requests.pop(now)[0]}' fails: {refusal}")
            self.probes.listener = None
            self._return_to(now)

    def _tick(self) -> None:
        before, kernel = self.moment, self.kernel
        stop_logging = self._log_frequent(True)
        try:
            self.answer = None
            if self.current_move and not self.current_move.finished:
                self.current_move.step()
            else:
                self.current_move = None
                if mover := self._run_to_move():
                    self.current_move = Move(kernel, mover, is_brief=True)
                    self.current_move.step()
                    self._last_move = self.current_move, self.instructions
        finally:
            stop_logging()
        now = self.instructions
        self.furthest = max(self.furthest, now)
        self._arrive(Moment(now) if now > before.instruction else Moment(now, before.tick + 1))

    def _run_to_move(self) -> PhasedMove | None:
        """Carry out a request or an instruction, or go on with one, until a move begins."""
        if not self._work:
            self.kernel.moves.finish()
            request = self.requests.get(self.moment)
            work = partial(self._carry_out, *request) if request else self._execute
            if not self.steps_every_move or request == ("compact",):
                self.answer = work()
                return self.kernel.moves.under_way
            self._work = KernelWork(self._machine, work)
        paused, self._work = self._work, None
        result = paused.go_on()
        if isinstance(result, PhasedMove):
            self._work = paused
            return result
        self.answer = result
        return self.kernel.moves.under_way

    def _execute(self) -> None:
        tracer = Tracer(self.kernel)
        self.last_line = CodeView(self.kernel).location or self.last_line
        faults = len(self._kernel.traps.faults)
        self._kernel.loop.run(self.instructions + 1, True, _STEPPABLE, stop_short=True)
        if not self.kernel.moves.under_way:
            self.last_access = (
                tracer.result(len(self._kernel.traps.faults) > faults) or self.last_access
            )

    def _carry_out(self, name: str, *arguments: Any) -> object:
        terminal = self._services.terminal
        match name, arguments:
            case "move", (int(address), str(unit), *whose):
                self.begin_move(address, unit, _process_in(whose))
            case "swap out", (int(address), *whose):
                process = self._viewer(address, _process_in(whose))
                block = self._allocation_at(address)
                self.kernel.moves.under_way = self.kernel.moves.swap_out(block, process)
                if not self.kernel.moves.under_way:
                    raise UsageError("it is swapped out already, or the swap area is full")
            case "preempt", (int(pause),):
                if not self.preempt(pause):
                    raise UsageError("no other thread is ready to run")
            case "crash", ():
                self.crash()
            case "compact" | "begin compaction", ():
                return self.compact()
            case "protect", (int(address), int(size), str(permission), *whose):
                if address >= SWAPPED:
                    raise UsageError("it is in swap, and has no permissions until it comes back")
                if size < 1 or not self.protect(address, size, permission, _process_in(whose)):
                    raise UsageError(f"those bytes cannot be given the permission {permission}")
            case "type", (str(text),) if terminal.typed is not None:
                terminal.typed += (data := text.encode(errors="replace"))
                terminal.write(1, data)  # the echo
                terminal.typing_ended |= not text
                self.kernel.traps.awaits_input = False
            case _:
                raise UsageError(f"'{name}' is not a request that the kernel takes here")
        return None

    def ask(self, request: Request) -> object:
        """Make a request now. That starts a new future, unless the request is refused."""
        if self.status is not None:
            raise UsageError("the run has ended; step back first")
        if self._is_moving:
            raise UsageError("a move is under way; finish it, or step back out of it")
        now, future = self.moment, (self.requests, self.marks, self.end, self.furthest, self.trail)
        begun = now.instruction, self.kernel.tally["moves_attempted"]
        self.requests = {at: each for at, each in self.requests.items() if at < now} | {
            now: request
        }
        self.marks = {mark for mark in self.marks if mark[:2] <= begun}
        self.end, self.furthest, self.trail = None, now.instruction, self.trail.branch(now)
        try:
            self._tick()
        except CaratSimError:
            self.requests, self.marks, self.end, self.furthest, self.trail = future
            self._return_to(now)
            raise
        self.checkpoints.forget_after(now.instruction)
        return self.answer

    def _return_to(self, moment: Moment) -> None:
        self._restore(moment.instruction)
        finish(self.seek(moment))

    def guarded(self, work: Work) -> Work:
        """A plug-in's error leaves the machine half way through something, so back out of that."""
        try:
            yield from work
        except CaratSimError:
            self._return_to(max(self.moment, Moment(self.instructions)))
            raise

    # Many ticks

    def _checkpoint(self) -> None:
        started = time.perf_counter()
        self.checkpoints.add(Checkpoint(self.snapshot(), tuple(self.log)))
        self._unsaved, self._snapshot_seconds = 0.0, time.perf_counter() - started

    def _restore(self, instruction: int) -> None:
        if self._work:
            self._work.abandon()
        checkpoint = self.checkpoints.before(instruction)
        self.restore(checkpoint.snapshot)
        self.kernel, self.moment = self._kernel, Moment(checkpoint.snapshot.instruction)
        self.log = deque(checkpoint.log, _LOG_LENGTH)
        self.current_move = self.last_access = self.answer = self._work = self._last_move = None
        self.last_line = None
        self._unsaved = 0.0

    def leap(self, limit: int | None) -> None:
        """Run for a few milliseconds, and at most to instruction `limit`."""
        now = self.moment
        stops = [at.instruction for at in (*self.requests, self.end) if at and at >= now]
        stops.append(self.trail.next_stop(now.instruction))
        until = min(now.instruction + self._slice, *stops, limit or 1 << 63)
        if until == now.instruction or self.kernel.traps.awaits_input:
            return self.tick()
        is_logged = until - now.instruction <= _LOGGED_STRETCH and until < 4 * _LOGGED_STRETCH
        stop_logging = self._log_frequent(is_logged)
        if not is_logged and (not self.log or self.log[-1].kind != "gap"):
            self.log.append(Event("gap", now.instruction, {}))
        started = time.perf_counter()
        deadline = started + 2 * _SLICE_SECONDS  # in case the program has slowed down
        if self._work:
            paused, self._work = self._work, None
            paused.finish()
        until = self._kernel.loop.run(until, stop_short=True, deadline=deadline) or until
        elapsed = time.perf_counter() - started
        stop_logging()
        self.current_move = self.last_access = self.answer = self.last_line = None
        self.furthest = max(self.furthest, reached := self.instructions)
        if reached < until:
            return self._find_end(reached)
        self._arrive(Moment(until))
        if until - now.instruction == self._slice or elapsed > _SLICE_SECONDS:
            pace = min(2, _SLICE_SECONDS / max(elapsed, 1e-6))
            self._slice = max(1, int((until - now.instruction) * pace))
        self._unsaved += elapsed
        is_due = self._unsaved > max(_CHECKPOINT_SECONDS, 3 * self._snapshot_seconds)
        if is_due and self.checkpoints.before(until).snapshot.instruction < until:
            self._checkpoint()
        return None

    def _find_end(self, instruction: int) -> None:
        """Only stepping counts ticks, so come up to an unforeseen end again."""
        self.probes.listener = self.on_system_call = None  # it has heard all of this once
        self._restore(max(0, instruction - _TRACED_STRETCH))
        finish(self.seek(Moment(instruction)))
        while not self.is_stuck and not self.kernel.traps.awaits_input:
            self.tick()

    def seek(self, target: Moment, traced: int = _TRACED_STRETCH) -> Work:
        """Go to a moment, or as near to it as the run gets."""
        target = min(target, self.end or target)
        approach = max(0, target.instruction - traced)
        nearest = self.checkpoints.before(approach).snapshot.instruction
        if target < self.moment or nearest > self.moment.instruction:
            self._restore(approach)
        while self.moment.instruction < approach and not self.is_stuck:
            self.leap(approach)
            yield
        if self._unsaved > max(_CHECKPOINT_SECONDS / 4, self._snapshot_seconds):
            # The next step back will probably start from here too.
            at = self.moment
            if not at.tick and self.checkpoints.before(at[0]).snapshot.instruction < at[0]:
                self._checkpoint()
        while self.moment < target and not self.is_stuck:
            self.tick()
            yield


def _process_in(rest: list[Any]) -> int | None:
    """A request may end with the process that its address belongs to."""
    return rest[0] if rest and isinstance(rest[0], int) else None


def finish(work: Work) -> None:
    deque(work, maxlen=0)
