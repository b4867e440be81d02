"""The kernel's main loop: run a thread until something is due, and deal with its traps."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.config import Config
from carat_sim.errors import LoadError
from carat_sim.ir.types import PTR
from carat_sim.kernel import faults, scheduler, stacks, swap
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.mover import Mover
from carat_sim.kernel.negotiation import Request
from carat_sim.kernel.process import Thread, Wait
from carat_sim.kernel.system import System
from carat_sim.machine.counts import MAX_BUDGET
from carat_sim.machine.cpu import Cpu, deep_recursion
from carat_sim.machine.traps import (
    Blocked,
    Denied,
    Fatal,
    Shortage,
    StackFull,
    Syscall,
    Trap,
    Unsettled,
)

Action = Callable[[Cpu], object]


class Kernel:
    def __init__(self, system: System, config: Config) -> None:
        self.system = system
        self.scheduler = scheduler.Scheduler(system)
        self.mover: Mover | None = None  # the move that is under way
        self.faults: list[faults.Fault] = []
        self.status: int | None = None  # set when the run has ended
        self._every, self._unit, self._policy = (
            config.move_every,
            config.move_unit,
            config.move_policy,
        )
        self._max_steps = config.max_steps
        self._next_move = config.move_every
        self._random = system.random("moves")
        self._keep: set[int] = set()  # what the instruction being retried needs in memory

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
            self.mover = Mover(self.system, Request(self._unit, chosen.address, "schedule"))

    def halt(self, kind: str, message: str) -> None:
        """End the whole run."""
        system = self.system
        thread = system.current
        if thread is None or thread.number not in system.threads:
            thread = next(iter(system.threads.values()))
        self._report(faults.fault(system, thread, kind, message))
        self.status = self.faults[-1].status
        for process in system.processes.values():
            process.library.close()

    def _report(self, fault: faults.Fault) -> None:
        self.faults.append(fault)
        self.system.events.emit(
            "fault", type=fault.kind, process=fault.process, message=fault.message
        )

    def _run_thread(self, thread: Thread, budget: int, stepping: bool) -> None:
        system = self.system
        system.current = thread
        system.bus.switch(thread.process.number)
        if thread.frames:
            self._attempt(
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

        self._attempt(thread, enter, enter)

    def _attempt(self, thread: Thread, first: Action, again: Action) -> None:
        """Do `first`. After each trap that the kernel can put right, do `again`, at once."""
        system = self.system
        action: Action | None = first
        while action:
            cpu = cpu_for(system, thread)
            try:
                action(cpu)
                action = None
            except LoadError as error:
                action = self._kill(thread, Fatal("unsupported", str(error)))
            except Trap as trap:
                action = self._handle(thread, trap, again)
            finally:
                system.counts = system.counts.plus(cpu.take_burnt())
        self._keep.clear()
        system.bus.in_swap.clear()

    def _handle(self, thread: Thread, trap: Trap, again: Action) -> Action | None:
        """What to do next about a trap. Every frame is stopped by now."""
        system = self.system
        match trap:
            case Syscall(action, jumps):
                return lambda cpu: _finish_call(cpu, thread, action, jumps)
            case Blocked(key, what, holder, deadline):
                thread.waiting = Wait(key, what, holder, deadline)
                return None
            case StackFull(needed):
                return _then(
                    lambda: stacks.grow(system, thread.stack, needed, self._keep),
                    again,
                    system,
                    thread,
                )
            case Unsettled(identity):
                return _then(lambda: self._settle(identity), again, system, thread)
            case Shortage(size, align, give_up):
                if swap.make_room(system, size, align, self._keep):
                    return again
                if give_up:
                    return lambda cpu: _finish_call(cpu, thread, give_up, False)
                trap = Fatal("memory", f"out of memory: no room for {size} bytes")
            case Denied() if self._page_in(thread, trap):
                return again
        return self._kill(thread, trap)

    def _settle(self, identity: int) -> None:
        allocation = self.system.table.live[identity]
        if allocation.is_swapped and not swap.swap_in(self.system, allocation, self._keep):
            raise Fatal("memory", "out of memory: a block cannot come back from swap")
        self._keep.add(identity)
        if allocation.may_grow:
            stacks.settle(self.system, allocation)

    def _page_in(self, thread: Thread, denied: Denied) -> bool:
        """If the access was to a swapped-out block, bring the block back."""
        system = self.system
        allocation = system.table.owner(faults.culprit(system, thread, denied.address))
        if not allocation or not allocation.is_swapped or allocation.freed is not None:
            return False
        if swap.swap_in(system, allocation, self._keep):
            self._keep.add(allocation.identity)
            return True
        # Two blocks that do not fit together: the kernel lets a library call work in the swap area.
        frame = thread.frames[-1]
        is_call = thread.process.image.code.plan(frame.function).steps[frame.pc].instruction.is_call
        allowed = [
            (allocation.address + start, allocation.address + end)
            for process, start, end, permission in system.swap.permissions[allocation.identity]
            if process == thread.process.number and permission >= denied.access
        ]
        if is_call and (fresh := set(allowed) - set(system.bus.in_swap)):
            system.bus.in_swap += fresh
            return True
        denied.reason = "its block is swapped out, and there is no room to bring it back"
        return False

    def _kill(self, thread: Thread, trap: Trap) -> Action | None:
        system = self.system
        if isinstance(trap, Denied):
            self._report(faults.denial(system, thread, trap))
        else:
            assert isinstance(trap, Fatal)
            self._report(faults.fault(system, thread, trap.kind, trap.message, trap.pointer))
        scheduler.end_process(system, thread.process, self.faults[-1].status)
        return None


def _finish_call(cpu: Cpu, thread: Thread, action: Callable[[], object], jumps: bool) -> None:
    if jumps:
        if thread.frames:
            cpu.charge(thread.frames)
        action()
        return
    result = action()
    if thread.frames:
        cpu.complete(thread.frames, result)


def _then(repair: Callable[[], None], again: Action, system: System, thread: Thread) -> Action:
    """Run the repair as an action, since it may trap too."""

    def both(cpu: Cpu) -> None:
        repair()
        again(cpu_for(system, thread))

    return both
