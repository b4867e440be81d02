"""Processes and threads, as plain data."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from carat_sim.ir.model import Signature
from carat_sim.machine.frames import Context, Image, Library
from carat_sim.machine.slots import Word
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class Call:
    """A call for the kernel to make once a thread has no frames. Pointers are kept as handles."""

    function: int
    signature: Signature
    arguments: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Wait:
    key: Hashable
    what: str
    holder: int | None
    deadline: int | None


@dataclass(eq=False)
class Process:
    number: int
    image: Image
    host: int = 0  # of a protection domain, the process that it is part of
    globals: dict[str, Allocation] = field(default_factory=dict)
    symbols: Any = None  # the same, as the table that code reads
    at_exit: list[Call] = field(default_factory=list)  # the last runs first
    thread_count: int = 0
    status: int | None = None  # set when it has ended
    library: Library = field(init=False)


@dataclass(eq=False)
class Thread:
    number: int
    process: Process
    context: Context
    agenda: list[Call]
    locals: dict[str, Allocation]
    starts_process: bool = False  # the result of its last call is then the exit status
    has_begun: bool = False
    waiting: Wait | None = None
    progress: Any = None  # how far a blocking call had got, for when it restarts
    exit_status: int | None = None  # set while it runs the process's exit handlers
    result: Word = 0  # a pointer is kept as a handle
    detached: bool = False
    is_called: bool = False  # through a gate or on the accelerator: another thread awaits it

    def abandon_frames(self) -> None:
        """Stop running its frames, but keep their memory: exit handlers may still use it."""
        if self.context.has_frames:
            self.context.floor = self.context.top.sp
        self.context.unwind_to(None)
        self.agenda.clear()
