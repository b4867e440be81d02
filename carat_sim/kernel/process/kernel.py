"""The kernel's main loop: run a thread until something is due."""

from __future__ import annotations

from collections.abc import Container

from carat_sim.config import Config
from carat_sim.ir.types import PTR
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.moves.remapper import begin_move
from carat_sim.kernel.process import faults, scheduler, split_stacks
from carat_sim.kernel.process.handlers import TrapHandler
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.system import System
from carat_sim.machine.counts import MAX_BUDGET
from carat_sim.machine.cpu import Cpu, deep_recursion


class Kernel:
    def __init__(self, system: System, config: Config) -> None:
        self.system = system
        self.scheduler = scheduler.Scheduler(system)
        self.status: int | None = None  # set when the run has ended
        self._every, self._unit, self._policy = (
            config.move_every,
            config.move_unit,
            config.move_policy,
        )
        self._max_steps = config.max_steps
        self._crash_at = system.settings.number("toast.crash_at") or None
        self._next_move = config.move_every
        self._random = system.random("moves")
        self._traps = TrapHandler(system)
        self.faults = self._traps.faults

    @property
    def fault(self) -> faults.Fault | None:
        """The fault that decided the exit status, or else the first in any process."""
        decisive = (each for each in reversed(self.faults) if each.status == self.status)
        return next(decisive, self.faults[0] if self.faults else None)

    def run(
        self,
        until: int | None,
        stepping: bool = False,
        pause_at: Container[str] = (),
        stop_short: bool = False,
    ) -> None:
        """Run to instruction `until`, or to the end, or to a move whose cause is in `pause_at`.

        With `stop_short`, whatever is due at `until` is left for the next call.
        """
        system = self.system
        with deep_recursion():
            self.finish_move()
            while self.status is None and not system.awaits_input:
                if system.mover and system.mover.request.cause in pause_at:
                    return
                self.finish_move()
                thread, now = self._next_thread(), system.counts.instructions
                has_arrived = until is not None and now >= until
                if self.status is not None or (has_arrived and stop_short):
                    return
                if now == self._next_move:
                    self._begin_scheduled_move()
                elif now == self._max_steps:
                    self.halt("steps", f"stopped after {now} instructions, the --max-steps limit")
                elif now == self._crash_at:
                    self.crash()
                elif has_arrived:
                    return
                elif thread:
                    preempt = self.scheduler.slice_end if len(system.threads) > 1 else None
                    stops = (until, self._next_move, self._max_steps, self._crash_at, preempt)
                    self._run_thread(
                        thread, min(filter(None, (*stops, now + MAX_BUDGET))) - now, stepping
                    )
                else:
                    self.halt("deadlock", "deadlock: every thread is waiting")

    def _next_thread(self) -> Thread | None:
        """The thread that runs the next instruction, with a frame to run it in."""
        while self.status is None and (thread := self.scheduler.pick()):
            self.system.current = thread
            if thread.frames:
                return thread
            self._run_thread(thread, 0, stepping=True)
        return None

    def finish_move(self) -> None:
        if self.system.mover:
            self.system.mover.finish()
            self.system.mover = None

    def _begin_scheduled_move(self) -> None:
        assert self._every and self._next_move
        self._next_move += self._every
        table = self.system.table
        chosen = table.pick_worst() if self._policy == "worst" else table.pick_random(self._random)
        if chosen:
            request = Request(self._unit, chosen.address, "schedule")
            self.system.mover = begin_move(self.system, request)

    def crash(self) -> None:
        self.halt(
            "crash", f"the machine lost power after {self.system.instructions()} instructions"
        )

    def halt(self, kind: str, message: str) -> None:
        """End the whole run."""
        system = self.system
        thread = system.current
        if thread is None or thread.number not in system.threads:
            thread = next(iter(system.threads.values()))
        self._traps.report(faults.fault(system, thread, kind, message))
        self.status = self.faults[-1].status
        for process in system.processes.values():
            process.library.close(has_power=kind != "crash")

    def _run_thread(self, thread: Thread, budget: int, stepping: bool) -> None:
        system = self.system
        system.current = thread
        system.bus.switch(thread.process.number, thread.on_accelerator)
        if thread.frames:
            self._traps.attempt(
                thread,
                lambda cpu: cpu.run(thread.frames, budget, stepping),
                lambda cpu: cpu.run(thread.frames, 1, stepping=True),
            )
            if not thread.frames and self._is_alive(thread):
                self._returned(thread, cpu_for(system, thread).result)
        if not thread.frames and self._is_alive(thread):
            self._next_call(thread)
        if system.splits_stacks and self._is_alive(thread):
            split_stacks.release_unused(system, thread)
        if all(process.status is not None for process in system.processes.values()):
            self.status = system.processes[1].status

    def _is_alive(self, thread: Thread) -> bool:
        return thread.number in self.system.threads and thread.process.status is None

    def _returned(self, thread: Thread, result: object) -> None:
        if not thread.agenda and thread.exit_status is None:
            if thread.starts_process:
                thread.exit_status = result % 256 if isinstance(result, int) else 0
            else:
                thread.result = result if thread.is_called and isinstance(result, int) else 0
                scheduler.end_thread(self.system, thread)

    def _next_call(self, thread: Thread) -> None:
        """Constructors, main and exit handlers are each called from here."""
        system, process = self.system, thread.process
        if not thread.agenda and not process.at_exit:
            scheduler.end_process(system, process, thread.exit_status or 0)
            return
        split_stacks.release_unused(system, thread)
        call = thread.agenda.pop(0) if thread.agenda else process.at_exit.pop()

        def enter(cpu: Cpu) -> None:
            pairs = zip(call.arguments, call.signature.parameters, strict=True)
            arguments = tuple(system.table.from_handle(a) if t is PTR else a for a, t in pairs)
            callee, passed = cpu.names["prepare"](
                call.function, call.signature, thread.floor, arguments
            )
            if callee.plan:
                thread.frames.append(callee.frame(passed))
            else:
                self._returned(thread, callee.enter(passed))

        self._traps.attempt(thread, enter, enter)
