"""The hardware: memory, the processor's state, and the way between Python and the C mechanisms."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from random import Random
from typing import Any

from carat_sim.machine.callbacks import callback
from carat_sim.machine.counts import Counts
from carat_sim.machine.events import Events
from carat_sim.machine.mechanisms import c, text_of
from carat_sim.machine.memory import Memory
from carat_sim.machine.pointers import WORD, Access, Pointer
from carat_sim.machine.probes import Probes
from carat_sim.machine.state import State
from carat_sim.machine.traps import Blocked, Denied, EarlierBlock, Fatal, StackFull, Unpinnable

_ANNOUNCED = ("allocate", "free", "escape", "pin")  # by C, in the order of their bits


class Machine:
    """A snapshot copies its memory and its state, and so need not copy the object itself."""

    def __init__(self, memory: Memory, seed: int) -> None:
        self.memory = memory
        self.page = memory.page
        self.seed = seed
        self.state = State()
        self.events = Events()
        self.probes = Probes()
        self.handlers: list[Callable[..., Any]] = []  # of upcalls; a restore replaces them
        self._upcalls: list[Any] = []
        self._raised: BaseException | None = None

        self.cpu = cpu = self.state.take("Cpu")
        cpu.state = self.state.raw
        cpu.epoch = 1
        cpu.memory.data = c.ffi.from_buffer("u8 *", memory.data)
        cpu.memory.shadow = c.ffi.from_buffer("u32 *", memory.shadow)
        cpu.memory.chunks = c.ffi.from_buffer("u8 *", memory.chunks)
        cpu.memory.size, cpu.memory.page = memory.size, memory.page
        cpu.memory.total = memory.size + memory.swap_size
        cpu.memory.library_start = cpu.memory.library_end = memory.library_area[0]
        cpu.units = [memory.size // unit for unit in (1, 2, 4, 8)]
        self._trap = cpu.trap
        self.events.now = self.instructions
        self.events.on_change = self.note_listeners

    def random(self, stream: str) -> Random:
        """Each use of chance has its own stream, so that one does not disturb another."""
        return Random(f"{self.seed} {stream}")

    def twister(self, stream: str) -> Any:
        """The same stream, for C to draw from."""
        *words, used = self.random(stream).getstate()[1]
        twister = self.state.take("Twister")
        twister.words, twister.used = words, used
        return twister

    def note_listeners(self) -> None:
        wanted = self.events.wanted
        events = sum(1 << bit for bit, kind in enumerate(_ANNOUNCED) if kind in wanted)
        self.cpu.wanted = events | self.cpu.wanted & c.ESCAPE_TOTALS

    def counts(self) -> Counts:
        counts = c.cpu_counts(self.cpu)
        return Counts(*(getattr(counts, name) for name in Counts._fields))

    def instructions(self) -> int:
        cpu = self.cpu
        return int(c.cpu_counts(cpu).instructions if cpu.granted else cpu.counts.instructions)

    def nanoseconds(self) -> int:
        """Guest time: an instruction takes a nanosecond."""
        return self.instructions() + int(self.cpu.idle)

    def processor_time(self) -> int:
        """The nanoseconds in which some thread was running."""
        return self.instructions() + int(self.cpu.spun)

    # From Python to C

    def call(self, mechanism: Any, *arguments: object) -> Any:
        """Call a function whose first parameter is the CPU, and raise the trap that it sets."""
        result = mechanism(self.cpu, *arguments)
        if self._trap.kind:
            raise self._take_trap()
        return result

    def collect(self, mechanism: Any, *arguments: object) -> bytes:
        """Call a function whose last parameter is a Buffer, and return what it puts there."""
        buffer = c.ffi.new("Buffer *")
        c.buffer_init(buffer)
        try:
            self.call(mechanism, *arguments, buffer)
            return bytes(c.ffi.buffer(buffer.bytes, buffer.size))
        finally:
            c.buffer_free(buffer)

    def collect_words(self, mechanism: Any, *arguments: object) -> list[int]:
        return array("Q", self.collect(mechanism, *arguments)).tolist()

    def _take_trap(self) -> BaseException:
        trap = self._trap
        kind, trap.kind = trap.kind, c.NO_TRAP
        pointer = Pointer(trap.pointer.bits, trap.pointer.identity)
        if kind == c.DENIED:
            access = pointer.address, trap.size, Access(trap.access)
            return Denied(*access, text_of(trap.reason), trap.first_bad, pointer.identity)
        if kind == c.UNPINNABLE:
            return Unpinnable(pointer.target)
        if kind == c.STACK_FULL:
            return StackFull(trap.size)
        if kind == c.EARLIER_BLOCK:
            return EarlierBlock()
        if kind == c.BLOCKED:
            deadline = None if trap.deadline == WORD else trap.deadline
            return Blocked(pointer, text_of(trap.reason), trap.holder, deadline)
        if kind == c.FATAL:
            return Fatal(text_of(trap.fault), text_of(trap.reason), pointer)
        raised, self._raised = self._raised, None
        assert raised
        return raised

    # From C to Python

    def connect(self, struct: Any, field: str, handler: Callable[..., Any]) -> None:
        """Make a function pointer call Python. An exception there becomes a trap."""
        number = len(self.handlers)
        self.handlers.append(handler)

        def upcall(*arguments: object) -> Any:
            if self._trap.kind:  # C is only on its way out
                raise self._take_trap()
            return self.handlers[number](*arguments)

        def failed(kind: object, error: BaseException, traceback: object) -> None:
            self._raised = error
            self._trap.kind = c.RAISED

        type_ = c.ffi.typeof(getattr(struct, field))
        self._upcalls.append(callback(type_, upcall, failed))
        setattr(struct, field, self._upcalls[-1])
