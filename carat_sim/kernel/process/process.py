"""Processes and threads, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from carat_sim.ir.model import Signature
from carat_sim.kernel.process.resources import UNLIMITED, Usage
from carat_sim.kernel.process.signal_numbers import Disposition, Signal
from carat_sim.machine.frames import Context, Image, Library
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import Word
from carat_sim.machine.traps import OnSignal
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class Call:
    """A call for the kernel to make on a thread. Pointers are kept as handles."""

    function: int
    signature: Signature
    arguments: tuple[Word, ...] = ()


@dataclass(frozen=True)
class GuestStack:
    """Memory that the program has given the kernel to use as a stack."""

    start: Pointer  # a handle
    size: int


@dataclass(frozen=True)
class Interruption:
    """What a thread was doing when a signal's handler began."""

    signal: Signal
    progress: Any
    ticket: Any
    call_fails: bool  # with EINTR


@dataclass
class Cancellation:
    entry: int = 0  # once it has been asked for: the function that ends the thread
    is_enabled: bool = True
    is_asynchronous: bool = False

    @property
    def is_due(self) -> bool:
        return bool(self.entry) and self.is_enabled


@dataclass(eq=False)
class Process:
    """One program image with its memory. `exec` makes a new one, which takes over the pid."""

    number: int
    image: Image
    pid: int
    group: int
    host: int = 0  # of a protection domain, the process that it is part of
    globals: dict[str, Allocation] = field(default_factory=dict)
    symbols: Any = None  # the same, as the table that code reads
    at_exit: list[Call] = field(default_factory=list)  # the last runs first
    threads: dict[int, Thread] = field(default_factory=dict)
    contexts: dict[int, Context] = field(default_factory=dict)  # by key
    status: int | None = None  # set when it has ended
    library: Library = field(init=False)

    stack_limit: int = UNLIMITED  # of its first thread, if `setrlimit` has lowered it
    usage: Usage = field(default_factory=Usage)  # once it has ended, with its children's

    is_forked: bool = False
    parent: int = 0  # a pid, or 0 if it has none
    change: int | None = None  # the wait status that its parent has yet to collect
    predecessors: tuple[int, ...] = ()  # the numbers that it had before each exec

    dispositions: dict[int, Disposition] = field(default_factory=dict)  # all but the default ones
    pending: list[Signal] = field(default_factory=list)
    is_stopped: bool = False
    # By a context's key, and the depth of the frame that was interrupted.
    interruptions: dict[tuple[int, int], Interruption] = field(default_factory=dict)

    def is_running(self, context: Context) -> bool:
        latest = self.threads.get(context.number)
        return latest is not None and latest.context is context


@dataclass(eq=False)
class Thread:
    number: int
    process: Process
    context: Context  # the one that it is running: its own, unless it has swapped
    agenda: list[Call]
    locals: dict[str, Allocation]
    starts_process: bool = False  # the result of its last call is then the exit status
    has_begun: bool = False
    progress: Any = None  # how far a blocking call had got, for when it restarts
    exit_status: int | None = None  # set while it runs the process's exit handlers
    result: Word = 0  # a pointer is kept as a handle
    detached: bool = False
    is_called: bool = False  # through a gate or on the accelerator: another thread awaits it
    home: Context = field(init=False)  # its own
    self_id: int = field(init=False)  # its pthread_t: its number, or that of the thread that forked

    mask: int = 0
    mask_to_restore: int | None = None  # while it is in sigsuspend
    pending: list[Signal] = field(default_factory=list)
    signal_stack: GuestStack | None = None
    must_retry: bool = False  # its call may now finish, and that comes before any handler
    on_signal: OnSignal = OnSignal.WAITS_ON  # of the call that would wait, but for a signal
    is_interrupted: bool = False  # a handler has returned, and the call must fail
    cancellation: Cancellation = field(default_factory=Cancellation)

    def __post_init__(self) -> None:
        self.home, self.self_id = self.context, self.number

    @property
    def is_waiting(self) -> bool:
        return bool(self.context.raw.waiter)

    def forget_call(self) -> None:
        """Another call interrupts the one that it was making."""
        self.progress, self.is_interrupted = None, False
        self.context.raw.ticket = c.ffi.NULL

    def abandon_frames(self) -> None:
        """Stop running its frames, but keep their memory: exit handlers may still use it."""
        if self.context.has_frames:
            self.context.floor = self.context.top.sp
        self.context.unwind_to(None)
        self.agenda.clear()
