"""Processes and threads, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from carat_sim.ir.model import Signature
from carat_sim.kernel.memory.pools import Pool
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Frame
from carat_sim.protection.regions import RegionList, Runs
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.registers import RegisterIndex

ENTRY_SIZE = 16  # the bytes of the code region that stand for one function or label


class Library(Protocol):
    """The part of the C library that is Python."""

    def provides(self, name: str) -> bool: ...

    def resolve(self, name: str, signature: Signature) -> Callable[[tuple[Any, ...]], object]: ...

    def close(self, has_power: bool = True) -> None: ...


@dataclass
class Image:
    """A program's code region. It never moves, and no region lets it be read or written."""

    code: Code
    entries: list[str | tuple[str, str]]  # functions, and labels whose address is taken
    start: int = 0
    addresses: dict[str | tuple[str, str], int] = field(default_factory=dict)

    def entry_at(self, address: int) -> str | tuple[str, str] | None:
        index, offset = divmod(address - self.start, ENTRY_SIZE)
        return self.entries[index] if 0 <= index < len(self.entries) and not offset else None

    def covers(self, address: int) -> bool:
        return 0 <= address - self.start < ENTRY_SIZE * len(self.entries)


@dataclass(frozen=True)
class Call:
    """A call for the kernel to make once a thread has no frames. Pointers are kept as handles."""

    function: int
    signature: Signature
    arguments: tuple[int, ...] = ()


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
    pools: dict[str, Pool]
    regions: RegionList = field(default_factory=RegionList)
    shifts: Runs[int] = field(default_factory=lambda: Runs(0))  # segment translation
    host: int = 0  # of a protection domain, the process that it is part of
    globals: dict[str, Allocation] = field(default_factory=dict)
    at_exit: list[Call] = field(default_factory=list)  # the last runs first
    status: int | None = None  # set when it has ended
    library: Library = field(init=False)


class Segment(NamedTuple):
    """One block of a stack."""

    block: Allocation
    base: int = 0  # the depth of its highest address
    floor: int = -1  # it holds what is deeper than this


@dataclass(eq=False)
class Thread:
    number: int
    process: Process
    segments: list[Segment]  # just one, unless the stack is split
    agenda: list[Call]
    starts_process: bool = False  # the result of its last call is then the exit status
    frames: list[Frame] = field(default_factory=list)
    floor: int = 0  # the stack depth that calls from the agenda start at
    locals: dict[str, Allocation] = field(default_factory=dict)
    waiting: Wait | None = None
    progress: Any = None  # how far a blocking call had got, for when it restarts
    exit_status: int | None = None  # set while it runs the process's exit handlers
    result: int = 0  # a handle
    detached: bool = False
    is_called: bool = (
        False  # through a gate or on the accelerator: another thread awaits its result
    )
    on_accelerator: bool = False
    landing: tuple[int, int] = (0, 0)  # the exception, as a handle, and its selector
    index: RegisterIndex = field(default_factory=RegisterIndex)

    @property
    def stack(self) -> Allocation:
        return self.segments[-1].block

    def segment_at(self, depth: int) -> Segment:
        return next(each for each in reversed(self.segments) if depth > each.floor)

    def owns(self, stack: Allocation) -> bool:
        return any(each.block is stack for each in self.segments)
