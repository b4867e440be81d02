"""A context is a thread of control: a chain of frames, and the stack and globals that they see.

These classes are views of the structs in `cpu.h`, which native code uses too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from carat_sim.ir.model import Instruction, Signature
from carat_sim.machine.code import Code, Entry
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c, c_field
from carat_sim.machine.pointers import ENTRY_SIZE, WORD, Pointer
from carat_sim.machine.routine import Routine
from carat_sim.machine.slots import FIXED, Datum

TRACE_DEPTH = 4  # the frames kept of where something was allocated, freed or pinned


class GuestMemory(Protocol):
    """Checked accesses, such as those that pass arguments on the stack."""

    def write(self, pointer: Pointer, data: bytes) -> None: ...
    def copy(self, target: Pointer, source: Pointer, size: int) -> None: ...
    def read_int(self, pointer: Pointer, size: int, signed: bool = True) -> int: ...
    def write_int(self, pointer: Pointer, size: int, value: int) -> None: ...
    def read_pointer(self, pointer: Pointer) -> Pointer: ...
    def write_pointer(self, pointer: Pointer, value: Pointer, tracked: bool = True) -> None: ...


class OwnMemory(Protocol):
    """The shared library's."""

    raw: Any

    def lend_stack(self, context: Context) -> None: ...


class Library(Protocol):
    """The functions that a program declares but does not define."""

    raw: Any

    @property
    def memory(self) -> GuestMemory: ...

    @property
    def own_memory(self) -> OwnMemory: ...

    def call(self, name: str, signature: Signature, arguments: list[Datum]) -> Datum: ...

    def out_of_memory(self, name: str, signature: Signature) -> Datum:
        """What a call returns if the kernel can find no room for it."""

    def inherit(self, parent: Any, twin_of: Callable[[Pointer], Pointer]) -> None:
        """Become a copy of a forking parent's. `twin_of` gives the child's form of a handle."""

    def deliver_output(self) -> None:
        """Give the host what native code has written to the console."""

    def discard_output(self) -> None:
        """Lose what its streams have buffered."""

    def close(self, has_power: bool = True) -> None: ...


class Image:
    """A program's code region. It never moves, and no region lets it be read or written."""

    start: int = c_field("start")

    def __init__(self, machine: Machine, code: Code) -> None:
        self.code = code
        self.size = ENTRY_SIZE * len(code.entries)
        self.raw = machine.state.take("Image")
        self.raw.routines = code.table
        self.raw.count, self.raw.total = len(code.entries), len(code.table)
        # In C++ many frames of the library lie between the user's code and malloc.
        self.raw.trace_depth = TRACE_DEPTH * (4 if code.program.module.is_cpp else 1)
        if code.wiring.meters:
            self.raw.ledgers = machine.state.take("u8 *", 2 * len(code.entries))

    def address_of(self, entry: Entry) -> int:
        """A weak symbol that nothing defines is null."""
        number = self.code.numbers.get(entry)
        return 0 if number is None else self.start + ENTRY_SIZE * number

    def covers(self, address: int) -> bool:
        return 0 <= address - self.start < self.size

    def entry_at(self, address: int) -> Entry | None:
        index, offset = divmod(address - self.start, ENTRY_SIZE)
        return self.code.entries[index] if self.covers(address) and not offset else None


class Frame:
    """One call of a function. The view holds until another frame is pushed."""

    __slots__ = ("is_calling", "raw", "routine", "words")
    pc: int = c_field("pc")
    sp: int = c_field("sp")  # the bytes of stack in use: a depth, which no move changes

    def __init__(self, code: Code, raw: Any, is_newest: bool = True) -> None:
        self.raw = raw
        # Whether its `pc` is a call that has not yet returned.
        self.is_calling = not is_newest and not raw.flags & c.INTERRUPTED
        self.routine = code.routine(raw.routine)
        self.words = c.ffi.cast("u64 *", raw)

    @property
    def instruction(self) -> Instruction:
        return self.routine.steps[self.pc].instruction

    def saved_depth(self, which: int) -> int:
        """One of the three depths that a dynamic frame keeps."""
        return int(self.words[self.routine.convention.end + which])

    @property
    def depth(self) -> int:
        """How deep in its stack it is, whatever it has allocated since it began."""
        return self.saved_depth(FIXED) if self.routine.layout.is_dynamic else self.sp

    def registers(self) -> dict[str, Datum]:
        """Those that are live."""
        live = self.routine.live(self.pc, self.is_calling)
        return {name: self.routine.slots[name].read(self.words) for name in live}


class StackBlock(NamedTuple):
    top: Pointer  # where depth 0 would be
    room: int  # the depth of its lowest address
    floor: int  # it holds what is deeper than this
    is_borrowed: bool
    raw: Any


class Context:
    number: int = c_field("thread")  # of the thread that runs it, or that ran it last

    def __init__(self, machine: Machine, image: Image, library: Library, key: int) -> None:
        self.key = key  # what a jmp_buf calls it. A forked child's copy has the same
        self.image = image
        self.code = image.code
        self.library = library
        self.floor = 0  # the depth that its outermost frame starts at
        self.result: Datum = None  # of the last outermost frame to return
        self._machine = machine
        self.raw = machine.state.take("Context")
        self.raw.key, self.raw.image = key, image.raw
        self.raw.library, self.raw.library_memory = library.raw, library.own_memory.raw

    # Frames

    @property
    def has_frames(self) -> bool:
        return bool(self.raw.top)

    @property
    def top(self) -> Frame:
        return Frame(self.code, self.raw.top)

    @property
    def depth(self) -> int:
        """How many frames it has."""
        return int(c.context_depth(self.raw))

    def frames(self, skipped: int = 0) -> Iterator[Frame]:
        """From the newest outwards, less the first few."""
        raw = c.context_frame(self.raw, skipped)
        while raw:
            yield Frame(self.code, raw, raw == self.raw.top)
            raw = c.frame_caller(raw)

    @property
    def is_in_library(self) -> bool:
        """Whether its newest frame is the shared library's."""
        return bool(self.raw.top) and self.raw.top.routine >= len(self.code.entries)

    def own_frames(self, skipped: int = 0) -> Iterator[Frame]:
        """Those that a user sees. A call of the shared library is a step that is yet to be made."""
        calls_library = False
        for frame in self.frames(skipped):
            if not frame.routine.in_library:
                frame.is_calling &= not calls_library
                yield frame
            calls_library = frame.routine.in_library

    @property
    def own_top(self) -> Frame | None:
        return next(self.own_frames(), None)

    def frame_at(self, offset: int) -> Frame:
        raw = c.ffi.cast("Frame *", self.raw.frames + offset)
        return Frame(self.code, raw, raw == self.raw.top)

    def push(self, routine: Routine, sp: int) -> Frame:
        caller_size = self.top.routine.size if self.has_frames else 0
        c.context_push(self._machine.cpu, self.raw, routine.number, caller_size, routine.size, sp)
        return self.top

    def pop(self) -> None:
        self.raw.top = c.frame_caller(self.raw.top)

    def unwind_to(self, frame: Frame | None) -> None:
        self.raw.top = frame.raw if frame else c.ffi.NULL
        if frame:
            frame.raw.flags &= ~c.INTERRUPTED

    def discard(self) -> None:
        """It will never run again."""
        if self.raw.frames:
            self._machine.state.give(self.raw.frames, self.raw.capacity)
        self.raw.top = self.raw.frames = c.ffi.NULL

    # The stack

    @property
    def in_use(self) -> int:
        return int(self.raw.top.sp) if self.raw.top else self.floor

    def stack_blocks(self) -> Iterator[StackBlock]:
        """From the newest. There is one, unless the stack is split or a handler has its own."""
        raw = c.ffi.addressof(self.raw.stack)
        while raw:
            top = Pointer(raw.block.address[0] + raw.origin, raw.block.identity)
            yield StackBlock(top, raw.room, raw.floor, raw.is_borrowed, raw)
            raw = raw.earlier

    def at_depth(self, depth: int) -> Pointer:
        block = next(each for each in self.stack_blocks() if depth > each.floor)
        return block.top + -depth

    def in_newest_block(self, depth: int) -> Pointer:
        stack = self.raw.stack
        return Pointer(stack.block.address[0] + stack.origin - depth, stack.block.identity)

    def symbol(self, name: str) -> Pointer:
        """The address of a variable or a function."""
        if name in self.code.globals:
            found = self.raw.globals[self.code.globals[name]]
        elif name in self.code.thread_locals:
            found = self.raw.thread_locals[self.code.thread_locals[name]]
        else:
            return Pointer(self.image.address_of(name))
        return Pointer(found.address[0], found.identity)


@dataclass
class Contexts:
    """Those that have not ended. A thread runs one at a time, and any others are suspended."""

    all: dict[Context, None] = field(default_factory=dict)  # in the order that they were made
    by_thread: dict[int, Context] = field(default_factory=dict)
    by_stack: dict[int, list[Context]] = field(default_factory=dict)  # a block's identity

    def note_stack(self, identity: int, context: Context) -> None:
        self.by_stack.setdefault(identity, []).append(context)

    def forget_stack(self, identity: int, context: Context) -> None:
        self.by_stack[identity].remove(context)
        if not self.by_stack[identity]:
            del self.by_stack[identity]

    def owner(self, identity: int, process: int = 0) -> Context | None:
        """The context that a stack was made for. After a fork there may be one in each process."""
        owners = [
            context
            for context in self.by_stack.get(identity, ())
            for block in context.stack_blocks()
            if block.top.identity == identity and not block.is_borrowed
        ]
        preferred = (each for each in owners if each.raw.process == process)
        return next(preferred, owners[0] if owners else None)

    def note_growth(self, identity: int, growth: int) -> None:
        """A block has gained bytes at its start, or lost them. Its frames stay where they are."""
        for context in dict.fromkeys(self.by_stack.get(identity, ())):
            for block in context.stack_blocks():
                if block.top.identity == identity:
                    block.raw.origin = block.raw.origin + growth & WORD
                    room = block.raw.room + (0 if block.is_borrowed else growth)
                    block.raw.room = max(room, 0)  # a limit may have lowered it
