"""What a process uses, and the limits on it. Each figure is read from the kernel's own tables."""

from __future__ import annotations

from typing import NamedTuple

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.machine.frames import Context
from carat_sim.machine.pointers import WORD
from carat_sim.machine.traps import Trap

RLIMIT_STACK, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_AS = 3, 6, 7, 9
UNLIMITED = WORD


class OverLimit(Trap):
    """The call fails as if memory were full, since it would pass RLIMIT_AS."""


class Limit(NamedTuple):
    soft: int = UNLIMITED
    hard: int = UNLIMITED


class Usage(NamedTuple):
    time: int = 0  # in nanoseconds
    minor_faults: int = 0
    major_faults: int = 0  # those that read swap
    peak: int = 0  # the most bytes that were in memory at once

    def plus(self, other: Usage) -> Usage:
        return Usage(
            self.time + other.time,
            self.minor_faults + other.minor_faults,
            self.major_faults + other.major_faults,
            max(self.peak, other.peak),
        )


class Area(NamedTuple):
    """An arena that a process can use: its own, or one that it has inherited or shares."""

    start: int
    end: int
    kind: str


def clamp_stack(context: Context, limit: int) -> None:
    """Make the stack seem full at a limit, however much room it has."""
    stack = context.raw.stack
    if not stack.is_borrowed and not stack.earlier:
        stack.room = min(stack.origin, limit)


def areas_of(allocator: Allocator, process: int) -> list[Area]:
    regions = allocator.space.processes[process].regions
    return sorted(
        Area(start, end, pool.kind)
        for pool in allocator.pools()
        for start, end in pool.spans()
        if pool.process == process or regions.greatest(start, end)
    )


def size_of(allocator: Allocator, process: int) -> int:
    return sum(each.end - each.start for each in areas_of(allocator, process))


def in_memory(allocator: Allocator, process: int, start: int, end: int) -> int:
    """How many bytes of a range have frames."""
    space = allocator.space
    runs = space.resident(start, end, process)
    return sum(high - low for low, high, at in runs if at < space.machine.memory.size)


def resident_size_of(allocator: Allocator, process: int) -> int:
    areas = areas_of(allocator, process)
    return sum(in_memory(allocator, process, each.start, each.end) for each in areas)


def free_memory(allocator: Allocator) -> int:
    return allocator.space.frames.total


def free_swap(allocator: Allocator) -> int:
    return max(allocator.space.swap_size - allocator.space.swap_used, 0)
