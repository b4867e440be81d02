"""The kernel's main loop: run a thread until something is due."""

from __future__ import annotations

import math
from collections.abc import Container
from time import perf_counter

from carat_sim.config import Config
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.moves.phases import Request
from carat_sim.kernel.moves.picking import pick
from carat_sim.kernel.process import calls
from carat_sim.kernel.process.busy_waits import BusyWaits
from carat_sim.kernel.process.clock import Clock
from carat_sim.kernel.process.delivery import Delivery
from carat_sim.kernel.process.exits import Exits
from carat_sim.kernel.process.faults import STATUSES, Fault
from carat_sim.kernel.process.handlers import TrapHandler
from carat_sim.kernel.process.process import Call, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signal_numbers import SIGKILL
from carat_sim.kernel.process.thread_stacks import ThreadStacks
from carat_sim.kernel.process.timers import Timers
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.processor import Processor
from carat_sim.machine.slots import Datum, pointer_of


class MainLoop:
    def __init__(
        self,
        processor: Processor,
        scheduler: Scheduler,
        traps: TrapHandler,
        stacks: ThreadStacks,
        moves: Moves,
        delivery: Delivery,
        exits: Exits,
        clock: Clock,
        timers: Timers,
        busy_waits: BusyWaits,
        config: Config,
    ) -> None:
        self._processor = processor
        self._scheduler = scheduler
        self._traps = traps
        self._stacks = stacks
        self._moves = moves
        self._delivery = delivery
        self._exits = exits
        self._clock = clock
        self._timers = timers
        self._busy_waits = busy_waits
        self._table, self._bus = moves.allocator.table, moves.allocator.space.bus
        self._machine = self._bus.machine
        self.status: int | None = None  # set when the run has ended
        self._every, self._unit = config.move_every, config.move_unit
        self._move_policy = config.move_policy
        self._max_steps = config.max_steps
        self._crash_at = moves.allocator.settings.number("toast.crash_at") or None
        self._next_move = config.move_every
        self._random = self._machine.random("moves")

    @property
    def fault(self) -> Fault | None:
        """The fault that decided the exit status, or else the first in any process."""
        faults = self._traps.faults
        decisive = (each for each in reversed(faults) if each.status == self.status)
        return next(decisive, faults[0] if faults else None)

    def run(
        self,
        until: int | None,
        stepping: bool = False,
        pause_at: Container[str] = (),
        stop_short: bool = False,
        deadline: float = math.inf,
    ) -> int | None:
        """Run to instruction `until`, or to the end, or to a move whose cause is in `pause_at`.

        With `stop_short`, whatever is due at `until` is left for the next call. Once the host's
        clock passes the `deadline`, `until` is brought forward. Returns it.
        """
        moves = self._moves
        moves.finish()
        while self.status is None and not self._traps.awaits_input:
            if moves.under_way and moves.under_way.request.cause in pause_at:
                break
            moves.finish()
            thread = self._next_thread()
            now = self._machine.instructions()
            has_arrived = until is not None and now >= until
            if self.status is not None or (has_arrived and stop_short):
                break
            if perf_counter() > deadline and not has_arrived:
                until = now + 1
            if now == self._next_move:
                self._begin_scheduled_move()
            elif now == self._max_steps:
                self.halt("steps", f"stopped after {now} instructions, the --max-steps limit")
            elif now == self._crash_at:
                self.crash()
            elif has_arrived:
                break
            elif thread:
                stops = until, self._next_move, self._max_steps, self._crash_at
                stop_at = min(self._next_look(thread, now), *filter(None, stops), WORD)
                self._take_turn(thread, stop_at, stepping, deadline)
            else:
                self._give_up_waiting()
        return until

    def _next_thread(self) -> Thread | None:
        """The thread that runs the next instruction, with a frame to run it in."""
        while self.status is None:
            self._clock.attend(self._is_time_awaited)
            self._timers.fire()
            if not (thread := self._scheduler.pick(self._timers.next_wake)):
                if self._timers.fire():
                    continue
                break
            if thread.context.has_frames and not thread.context.raw.needs_kernel:
                return thread
            self._switch_to(thread)
            if thread.context.has_frames:
                self._traps.attempt(self._attend_to_signals, again=lambda: None)
            self._carry_on(thread)
            if thread.must_retry and not thread.is_waiting and self._is_alive(thread):
                return thread
        return None

    def _is_time_awaited(self) -> bool:
        return self._scheduler.next_alarm() is not None or self._timers.until_next() is not None

    def _attend_to_signals(self) -> None:
        """Deliver a signal, or a cancellation."""
        thread = self._scheduler.thread
        if call := self._delivery.attend_to(thread):
            self._make(thread, call)

    def _next_look(self, thread: Thread, now: int) -> int:
        """The instruction count at which a signal may be due, or a busy wait be looked for."""
        if thread.context.raw.needs_kernel:
            return now + 1
        stop_at = self._busy_waits.next_stop(thread)
        if self._is_time_awaited():
            stop_at = min(stop_at, self._clock.next_tick())
        wait = self._timers.until_next()
        return stop_at if wait is None else min(stop_at, now + max(wait, 1))

    def _begin_scheduled_move(self) -> None:
        assert self._every and self._next_move
        chosen = pick(self._move_policy, self._table, self._random)
        self._next_move += self._every
        if chosen:
            request = Request(self._unit, chosen.address, "schedule")
            self._moves.under_way = self._moves.begin(request)

    def crash(self) -> None:
        now = self._machine.instructions()
        self.halt("crash", f"the machine lost power after {now} instructions")

    def halt(self, kind: str, message: str) -> None:
        """End the whole run."""
        thread, threads = self._scheduler.current, self._scheduler.threads
        if thread is None or thread.number not in threads:
            thread = next(iter(threads.values()))
        self._traps.report(kind, message, thread)
        self._end_run(STATUSES[kind], has_power=kind != "crash")

    def _end_run(self, status: int, has_power: bool = True) -> None:
        self.status = status
        for process in self._scheduler.living.values():
            process.library.close(has_power)

    def _give_up_waiting(self) -> None:
        """Every thread waits. That is no fault if only a program's orphans are left."""
        living = list(self._scheduler.living.values())
        if not all(each.is_forked for each in living):
            self.halt("deadlock", "deadlock: every thread is waiting")
            return
        for orphan in living:
            self._exits.end_process(orphan, 128 + SIGKILL, SIGKILL)
        self.status = self._scheduler.processes[1].status

    def _switch_to(self, thread: Thread) -> None:
        core = self._scheduler.core_of(thread)
        self._bus.switch(thread.process.number, thread.context.raw.on_accelerator, core)

    def _take_turn(self, thread: Thread, stop_at: int, stepping: bool, deadline: float) -> None:
        self._switch_to(thread)
        is_watched = thread.context.raw.needs_kernel or self._busy_waits.is_looking
        self._scheduler.begin_turn(stop_at, may_block=not is_watched and not thread.process.pending)
        self._traps.attempt(lambda: self._processor.run(stepping, deadline), self._retry)
        thread = self._scheduler.thread  # native code may have gone on to another
        if not thread.has_begun:
            return
        if not thread.context.has_frames and self._is_alive(thread):
            self._returned(thread, thread.context.result)
        self._carry_on(thread)

    def _retry(self) -> None:
        self._machine.cpu.turn_end = self._machine.instructions() + 1
        self._processor.run(stepping=True)

    def _carry_on(self, thread: Thread) -> None:
        if not thread.context.has_frames and self._is_alive(thread):
            self._next_call(thread)
        if self._is_alive(thread):
            self._stacks.release_unused(thread.context)
        if self._traps.must_halt:
            self._end_run(STATUSES[self._traps.must_halt])
        elif not self._scheduler.living:
            self.status = self._scheduler.processes[1].status

    def _is_alive(self, thread: Thread) -> bool:
        return thread.number in self._scheduler.threads and thread.process.status is None

    def _returned(self, thread: Thread, result: Datum) -> None:
        if thread.agenda or thread.exit_status is not None:
            return
        number = pointer_of(result).address if isinstance(result, int | Pointer) else 0
        if thread.starts_process:
            thread.exit_status = number % 256
        else:
            thread.result = number if thread.is_called else 0
            self._exits.end_thread(thread)

    def _next_call(self, thread: Thread) -> None:
        """Constructors, main and exit handlers are each called from here."""
        process, thread.has_begun = thread.process, True
        if not thread.agenda and not process.at_exit:
            must_fail = self._traps.checker.look_for_leaks(thread)
            status = STATUSES["finding"] if must_fail else thread.exit_status
            self._exits.end_process(process, status or 0)
            return
        self._stacks.release_unused(thread.context)
        call = thread.agenda.pop(0) if thread.agenda else process.at_exit.pop()
        self._make(thread, call)

    def _make(self, thread: Thread, call: Call) -> None:
        def enter() -> None:
            calls.enter(self._machine, self._table, thread.context, call)
            if not thread.context.has_frames:
                self._returned(thread, thread.context.result)

        self._traps.attempt(enter, enter)
