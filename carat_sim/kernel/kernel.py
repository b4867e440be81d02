"""The kernel's main loop: run a thread until something is due."""

from __future__ import annotations

from carat_sim.config import Config
from carat_sim.ir.types import PTR
from carat_sim.kernel import faults, scheduler
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.handlers import TrapHandler
from carat_sim.kernel.mover import Mover
from carat_sim.kernel.negotiation import Request
from carat_sim.kernel.process import Thread
from carat_sim.kernel.remapper import begin_move
from carat_sim.kernel.system import System
from carat_sim.machine.counts import MAX_BUDGET
from carat_sim.machine.cpu import Cpu, deep_recursion


class Kernel:
    def __init__(self, system: System, config: Config) -> None:
        self.system = system
        self.scheduler = scheduler.Scheduler(system)
        self.mover: Mover | None = None  # the move that is under way
        self.status: int | None = None  # set when the run has ended
        self._every, self._unit, self._policy = (
            config.move_every,
            config.move_unit,
            config.move_policy,
        )
        self._max_steps = config.max_steps
        self._next_move = config.move_every
        self._random = system.random("moves")
        self._traps = TrapHandler(system)
        self.faults = self._traps.faults

    @property
    def fault(self) -> faults.Fault | None:
        """The fault that decided the exit status, or else the first in any process."""
        decisive = (each for each in reversed(self.faults) if each.status == self.status)
        return next(decisive, self.faults[0] if self.faults else None)

    def run(self, until: int | None, stepping: bool = False, pause_at_move: bool = False) -> None:
        """Run to instruction `until`, or to the end."""
        system = self.system
        with deep_recursion():
            while self.status is None:
                self.finish_move()
                now = system.counts.instructions
                if now == self._next_move:
                    self._begin_scheduled_move()
                    if pause_at_move and self.mover:
                        return
                    self.finish_move()
                if now == self._max_steps:
                    self.halt("steps", f"stopped after {now} instructions, the --max-steps limit")
                elif until is not None and now >= until:
                    return
                elif thread := self.scheduler.pick():
                    preempt = self.scheduler.slice_end if len(system.threads) > 1 else None
                    stops = (until, self._next_move, self._max_steps, preempt, now + MAX_BUDGET)
                    self._run_thread(thread, min(filter(None, stops)) - now, stepping)
                else:
                    self.halt("deadlock", "deadlock: every thread is waiting")

    def finish_move(self) -> None:
        if self.mover:
            self.mover.finish()
            self.mover = None

    def _begin_scheduled_move(self) -> None:
        assert self._every and self._next_move
        self._next_move += self._every
        table = self.system.table
        chosen = table.pick_worst() if self._policy == "worst" else table.pick_random(self._random)
        if chosen:
            self.mover = begin_move(self.system, Request(self._unit, chosen.address, "schedule"))

    def halt(self, kind: str, message: str) -> None:
        """End the whole run."""
        system = self.system
        thread = system.current
        if thread is None or thread.number not in system.threads:
            thread = next(iter(system.threads.values()))
        self._traps.report(faults.fault(system, thread, kind, message))
        self.status = self.faults[-1].status
        for process in system.processes.values():
            process.library.close()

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
