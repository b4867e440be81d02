"""What the kernel does about a trap: put things right and retry, or end the process."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from carat_sim.errors import LoadError
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.moves import stacks, swap
from carat_sim.kernel.process import faults, scheduler, split_stacks
from carat_sim.kernel.process.process import Thread, Wait
from carat_sim.kernel.system import System
from carat_sim.machine.cpu import Cpu
from carat_sim.machine.traps import (
    Blocked,
    Denied,
    EarlierBlock,
    Fatal,
    Postponed,
    Shortage,
    StackFull,
    Syscall,
    Trap,
    Unsettled,
)

Action = Callable[[Cpu], object]


class TrapHandler:
    def __init__(self, system: System) -> None:
        self.system = system
        self.faults: list[faults.Fault] = []
        self._keep: set[int] = set()  # what the instruction being retried needs in memory

    def report(self, fault: faults.Fault) -> None:
        self.faults.append(fault)
        self.system.events.emit(
            "fault", type=fault.kind, process=fault.process, message=fault.message
        )

    def attempt(self, thread: Thread, first: Action, again: Action) -> None:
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
            case Postponed(for_input):
                system.awaits_input = for_input
                return None
            case StackFull(needed) if system.splits_stacks:
                chain = partial(split_stacks.chain, system, thread, needed, self._keep)
                return _then(chain, again, system, thread)
            case EarlierBlock():
                return _then(partial(split_stacks.unchain, system, thread), again, system, thread)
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
            self.report(faults.denial(system, thread, trap))
        else:
            assert isinstance(trap, Fatal)
            self.report(faults.fault(system, thread, trap.kind, trap.message, trap.pointer))
        if thread.is_called and thread.process.host:  # a domain's fault ends only that call
            thread.result = -1
            scheduler.end_thread(system, thread)
        else:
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
