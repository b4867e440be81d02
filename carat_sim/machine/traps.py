"""The ways in which guest code stops.

A trap is raised before its instruction has had any effect, so the kernel can put things right and
run the instruction again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto

from carat_sim.machine.pointers import Access, Pointer


class Trap(Exception):
    pass


@dataclass
class Denied(Trap):
    """The back end refused an access."""

    address: int
    size: int
    access: Access
    reason: str
    first_bad: int | None = None  # if the start of the access was allowed
    identity: int = 0  # of its pointer, if that was what the back end looked at

    @property
    def allowed(self) -> int:
        """How many of its first bytes were."""
        return (self.first_bad or self.address) - self.address


@dataclass
class StackFull(Trap):
    needed: int


class EarlierBlock(Trap):
    """A frame is restoring a stack pointer that is not in the newest block of its stack."""


@dataclass
class Unpinnable(Trap):
    """An address is about to be observed, but its allocation is not yet where it can stay."""

    identity: int


@dataclass
class Shortage(Trap):
    """No run of free frames is long enough."""

    size: int
    align: int


class OnSignal(Enum):
    """What a waiting call does once a signal's handler has run."""

    WAITS_ON = auto()
    MAY_RESTART = auto()  # if the handler has SA_RESTART; otherwise it fails
    FAILS = auto()  # with EINTR


@dataclass
class Blocked(Trap):
    """The thread must wait until `key` is signalled or the clock reaches `deadline`."""

    key: Hashable  # a Pointer, if it waits for a lock
    what: str
    holder: int = 0  # the thread that has that lock, if one does
    deadline: int | None = None
    on_signal: OnSignal = OnSignal.WAITS_ON


@dataclass
class Postponed(Trap):
    """The call starts again once the kernel has made the move that it asked for, or has input."""

    for_input: bool = False


@dataclass
class Syscall(Trap):
    """A library call that needs the frames stopped. With `jumps`, it does not return normally."""

    action: Callable[[], object]
    jumps: bool = False


@dataclass
class Fatal(Trap):
    """The process cannot go on. `kind` decides its exit status."""

    kind: str
    message: str
    pointer: Pointer | None = None


def unsupported(what: str) -> Fatal:
    return Fatal("unsupported", f"{what} is not supported")
