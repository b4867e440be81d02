"""Busy waits. An instruction takes a nanosecond, so spinning through a sleep takes very many.

Now and then the kernel steps the threads that are ready. If each comes back to a state that it has
been in, nothing can change until the next sleeper or timer wakes, so the clock goes straight there.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import islice

from carat_sim.compiler.guards import is_real_call
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.timers import Timers
from carat_sim.machine.frames import Frame
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.slots import Datum, scalars_of
from carat_sim.machine.traps import Trap

_FIRST_PAUSE = 2000  # in instructions. It doubles after each look that finds work being done
_LONGEST_LOOP = 100  # in steps
_POLL_NANOSECONDS = 5000  # about what a system call and a thread switch take natively


class BusyWaits:
    def __init__(self, allocator: Allocator, scheduler: Scheduler, timers: Timers) -> None:
        self._machine, self._table = allocator.space.machine, allocator.table
        self._scheduler = scheduler
        self._timers = timers
        self._is_on = allocator.settings["kernel.busy_waits"] == "skip"
        self._pause = self._look_at = _FIRST_PAUSE
        self._awaited: int | None = None  # the time that the threads may be waiting for
        self._states: dict[int, set[Hashable]] = {}  # that each thread has been seen in
        self._written: dict[Hashable, Hashable] = {}  # the last value stored at each place
        self._spinning: set[int] = set()

    @property
    def is_looking(self) -> bool:
        return self._awaited is not None

    def _next_event(self) -> int | None:
        if not self._is_on:
            return None
        wait = self._timers.until_next()
        timer = None if wait is None else self._machine.nanoseconds() + wait
        times = (each for each in (self._scheduler.next_alarm(), timer) if each is not None)
        return min(times, default=None)

    def _pass_time(self, until: int) -> None:
        cpu = self._machine.cpu
        skipped = max(until - self._machine.nanoseconds(), 0)
        cpu.idle, cpu.spun = cpu.idle + skipped, cpu.spun + skipped
        cpu.turn_end = 0  # what is due must be worked out afresh

    def poll(self) -> None:
        """A thread has asked whether something has happened yet, and will probably ask again."""
        if (event := self._next_event()) is not None:
            self._pass_time(min(event, self._machine.nanoseconds() + _POLL_NANOSECONDS))

    def next_stop(self, thread: Thread) -> int:
        """The instruction count that a thread may run to, before the kernel looks again."""
        now = self._machine.instructions()
        event = self._next_event()
        if event is None:
            self._awaited = None
            return WORD
        if now < self._look_at:
            return self._look_at
        if event != self._awaited:
            self._begin_look(event)
        if thread.number in self._spinning:
            return max(self._scheduler.slice_end, now + 1)
        states = self._states.setdefault(thread.number, set())
        if len(states) == _LONGEST_LOOP or not self._note_effect(thread):
            return self._end_look(2 * self._pause)
        if (state := self._state_of(thread)) in states:
            self._spinning.add(thread.number)
        states.add(state)
        if len(self._spinning) < self._scheduler.ready_count:
            return now + 1
        self._pass_time(event - 1)
        self._end_look(_FIRST_PAUSE)
        return now + 1

    def _begin_look(self, event: int | None) -> None:
        self._awaited, self._states, self._written, self._spinning = event, {}, {}, set()

    def _end_look(self, pause: int) -> int:
        self._begin_look(None)
        self._pause, self._look_at = pause, self._machine.instructions() + pause
        return self._look_at

    def _steady(self, value: Datum) -> Hashable:
        """A form of a value that no move changes."""
        scalars = scalars_of(value)
        return tuple(self._table.handle(s) if isinstance(s, Pointer) else s for s in scalars)

    def _state_of(self, thread: Thread) -> Hashable:
        """With the callers that a loop could return to, or a second call would look like a spin."""
        frames = islice(thread.context.frames(), _LONGEST_LOOP // 2)
        return tuple(map(self._frame_state, frames)), frozenset(self._written.items())

    def _frame_state(self, frame: Frame) -> Hashable:
        registers = tuple(map(self._steady, frame.registers().values()))
        return frame.routine.number, frame.pc, frame.sp, registers

    def _note_effect(self, thread: Thread) -> bool:
        """Note what the next instruction stores. False if it may do something that is not noted."""
        context = thread.context
        instruction = context.top.instruction
        if is_real_call(instruction):
            return instruction.callee in context.code.program.module.bodies
        if instruction.is_call:
            return not instruction.callee.startswith(("llvm.mem", "llvm.read", "llvm.x86.rd"))
        modifies = instruction.opcode == "atomicrmw" and instruction.predicate != "xchg"
        if instruction.space or modifies:
            return False
        if instruction.opcode in ("store", "atomicrmw", "cmpxchg"):
            try:
                run = interpreter.running(self._machine, context)
                values = [run.value(each) for each in instruction.operands]
            except Trap:
                return False
            place = values.pop(1 if instruction.opcode == "store" else 0)
            self._written[thread.number, self._steady(place)] = self._steady(values[-1])
        return True
