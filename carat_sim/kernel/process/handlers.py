"""What the kernel does about a trap: put things right, send a signal, or end the process."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from carat_sim.compiler.guards import is_real_call
from carat_sim.errors import LoadError
from carat_sim.kernel.checker.checker import Checker
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.process import delivery
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.exits import Exits
from carat_sim.kernel.process.faults import Fault, Investigator
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.process.resources import UNLIMITED, OverLimit, clamp_stack
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.thread_stacks import ThreadStacks
from carat_sim.machine.interpreter import interpreter, linkage
from carat_sim.machine.pointers import NULL, WORD, Access, Pointer
from carat_sim.machine.traps import (
    Blocked,
    Denied,
    EarlierBlock,
    Fatal,
    OnSignal,
    Postponed,
    Shortage,
    StackFull,
    Syscall,
    Trap,
    Unpinnable,
)

Action = Callable[[], object]


class TrapHandler:
    def __init__(
        self,
        moves: Moves,
        stacks: ThreadStacks,
        scheduler: Scheduler,
        signals: delivery.Delivery,
        exits: Exits,
        investigator: Investigator,
        checker: Checker,
    ) -> None:
        self._moves = moves
        self._stacks = stacks
        self._scheduler = scheduler
        self._signals = signals
        self._exits = exits
        self._investigator = investigator
        self.checker = checker
        self._space, self._table = moves.allocator.space, moves.allocator.table
        self._machine = self._space.machine
        self.faults: list[Fault] = []
        self.awaits_input = False  # nothing runs until the user types
        self.must_halt = ""  # the kind of a fault that ends every process
        # For a refusal that the process's mappings explain. See `past_end.py`.
        self.repair: Callable[[int, Pointer, Access], Fatal | bool] | None = None
        self._keep: set[int] = set()  # what the instruction being retried needs in memory

    def report(self, kind: str, message: str, thread: Thread) -> None:
        self._note(self._investigator.fault(thread, kind, message))

    def _note(self, fault: Fault) -> None:
        self.faults.append(fault)
        events = self._machine.events
        events.emit("fault", type=fault.kind, process=fault.process, message=fault.message)

    def attempt(self, first: Action, again: Action) -> None:
        """Do `first`. After each trap that the kernel can put right, do `again`, at once."""
        actions = [first]
        while actions:
            try:
                actions.pop()()
            except LoadError as error:
                actions = self._kill(self._scheduler.thread, Fatal("unsupported", str(error)))
            except Trap as trap:
                actions = self._handle(self._scheduler.thread, trap, again)[::-1]
        self._keep.clear()
        if len(self._space.bus.in_swap):
            self._space.bus.in_swap.set(0, WORD, 0)

    def _handle(self, thread: Thread, trap: Trap, again: Action) -> list[Action]:
        """What to do next, in order. A repair is an action too, since it may trap."""
        match trap:
            case Syscall(action, jumps):
                return [partial(self._finish_call, thread, action, jumps)]
            case Blocked(on_signal=on_signal) if delivery.is_due(thread):
                thread.on_signal = on_signal
                self._scheduler.alert(thread)
                return []
            case Blocked(on_signal=on_signal):
                thread.must_retry = on_signal is not OnSignal.WAITS_ON
                self._scheduler.block(thread, trap)
                return []
            case Postponed(for_input):
                self.awaits_input = for_input
                return []
            case StackFull(needed):
                return [partial(self._extend_stack, thread, needed), again]
            case EarlierBlock():
                return [partial(self._stacks.unchain, thread.context), again]
            case Unpinnable(identity):
                return [partial(self._prepare_to_pin, identity), again]
            case OverLimit():
                fail = partial(self._give_up, thread)
                return [partial(self._finish_call, thread, fail, jumps=False)]
            case Shortage(size, align):
                if self._moves.make_room(size, align, self._keep):
                    return [again]
                if thread.context.has_frames and is_real_call(thread.context.top.instruction):
                    fail = partial(self._give_up, thread)
                    return [partial(self._finish_call, thread, fail, jumps=False)]
                trap = Fatal("memory", f"out of memory: no room for {size} bytes")
            case Denied() if self._swap_in(thread, trap):
                return [again]
            case Denied() if self.repair:
                pointer = Pointer(trap.address + trap.allowed, trap.identity)
                if (outcome := self.repair(thread.process.number, pointer, trap.access)) is True:
                    return [again]
                trap = outcome or trap
        if isinstance(trap, Denied):
            self.checker.note_refusal()
        return [] if self._signal(thread, trap) else self._kill(thread, trap)

    def _extend_stack(self, thread: Thread, needed: int) -> None:
        limit = thread.process.stack_limit if thread.starts_process else UNLIMITED
        if limit == UNLIMITED or thread.context.raw.stack.is_borrowed:
            self._stacks.extend(thread.context, needed, self._keep)
            return
        if needed > limit:
            why = f"it needs {needed} bytes, and RLIMIT_STACK is {limit}"
            raise Fatal("stack", f"stack overflow: {why}")
        if needed > thread.context.raw.stack.origin:
            self._stacks.extend(thread.context, needed, self._keep)
        clamp_stack(thread.context, limit)

    def _finish_call(self, thread: Thread, action: Action, jumps: bool) -> None:
        context = thread.context
        if jumps and context.has_frames:
            interpreter.count(self._machine, context.top.routine, context.top.pc)
        result = action()
        if not jumps and context.has_frames:
            interpreter.complete_call(self._machine, context, result)

    def _give_up(self, thread: Thread) -> object:
        run = interpreter.running(self._machine, thread.context)
        call = run.frame.instruction
        assert call.signature
        return thread.process.library.out_of_memory(linkage.callee_of(run, call)[1], call.signature)

    def _prepare_to_pin(self, identity: int) -> None:
        allocation = self._table[identity]
        if not self._moves.bring_back(allocation, self._keep):
            raise Fatal("memory", "out of memory: a block cannot come back from swap")
        self._keep.add(identity)
        self._moves.prepare_to_pin(allocation)
        thread = self._scheduler.thread
        if thread.starts_process and thread.process.stack_limit != UNLIMITED:
            clamp_stack(thread.home, thread.process.stack_limit)  # it may have been grown ahead

    def _swap_in(self, thread: Thread, denied: Denied) -> bool:
        """If the access was to a swapped-out block, bring the block back."""
        block = self._table.owner(self._investigator.culprit(thread, denied))
        if not block or not block.is_swapped or block.is_freed:
            return False
        if self._moves.bring_back(block, self._keep):
            self._keep.add(block.identity)
            return True
        # Two blocks that do not fit together: the kernel lets a library call work in the swap area.
        is_in_call = thread.context.has_frames and thread.context.top.instruction.is_call
        if is_in_call and self._moves.reach_in_swap(block, thread.process.number, denied.access):
            return True
        denied.reason = "its block is swapped out, and there is no room to bring it back"
        return False

    def _signal(self, thread: Thread, trap: Trap) -> bool:
        """If the program has a handler for a fault, that runs, and then the instruction again."""
        if not thread.process.dispositions:
            return False
        if isinstance(trap, Denied):
            kind = "protection"
            pointer = self._investigator.culprit(thread, trap) + trap.allowed
        else:
            assert isinstance(trap, Fatal)
            kind = trap.kind
            pointer = trap.pointer or NULL
        block = self._table.owner(pointer)
        is_mapped = block and not block.is_freed and block.address <= pointer.address < block.end
        synonyms = self._space.processes[thread.process.number].synonyms
        is_mapped = is_mapped or synonyms.blocks.at(pointer.address) is not None
        code = sig.SEGV_ACCERR if is_mapped and kind == "protection" else sig.SEGV_MAPERR
        code = sig.BUS_ADRERR if kind == "bus" else code
        address = self._table.handle(pointer) if block else Pointer(pointer.address)
        return self._signals.offer_fault(thread, kind, code, address)

    def _kill(self, thread: Thread, trap: Trap) -> list[Action]:
        if isinstance(trap, Denied):
            self._note(self._investigator.denial(thread, trap))
        else:
            assert isinstance(trap, Fatal)
            self._note(self._investigator.fault(thread, trap.kind, trap.message, trap.pointer))
        fault = self.faults[-1]
        # If a forked child cannot go on, its family's output is in doubt.
        if fault.kind == "finding" or (fault.kind == "unsupported" and thread.process.is_forked):
            self.must_halt = fault.kind
        if thread.is_called and thread.process.host:  # a domain's fault ends only that call
            thread.result = -1
            self._exits.end_thread(thread)
            return []
        self._exits.end_process(thread.process, fault.status, sig.OF_FAULT.get(fault.kind, 0))
        return []
