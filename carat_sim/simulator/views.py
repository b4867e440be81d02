"""Read-only descriptions of the machine's state. They do not change when the machine does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from carat_sim.hardware.backend import Table
from carat_sim.ir.debug import Location
from carat_sim.ir.printer import print_instruction
from carat_sim.ir.types import FloatType, Type, is_composite, members
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.naming import locations_of, users_place
from carat_sim.kernel.process.process import Thread
from carat_sim.machine import floats
from carat_sim.machine.slots import Datum, Word, pointer_of, scalars_of
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class AllocationInfo:
    id: int
    name: str
    kind: str
    address: int
    size: int
    process: int
    escapes: tuple[int, ...]  # the addresses of the slots that point to it
    swapped: bool
    pin: str | None  # the reason


@dataclass(frozen=True)
class FrameInfo:
    function: str
    location: Location | None
    instruction: str
    registers: dict[str, object]  # by IR name; pointers are plain addresses


@dataclass(frozen=True)
class ThreadInfo:
    id: int
    process: int
    waiting_for: str | None
    frames: tuple[FrameInfo, ...]  # innermost first


def allocation_info(
    kernel: Kernel, allocation: Allocation, is_brief: bool = False
) -> AllocationInfo:
    return AllocationInfo(
        allocation.identity,
        kernel.names.allocation(allocation, is_brief),
        allocation.kind,
        allocation.address,
        allocation.size,
        allocation.process,
        tuple(sorted(map(kernel.space.address_of, kernel.escapes.slots_to(allocation)))),
        allocation.is_swapped,
        kernel.names.pin(allocation) if allocation.is_pinned else None,
    )


def shown(value: Datum, type_: Type) -> object:
    """A register as Python would have it: a number, or nested tuples of them."""

    def take(scalars: Iterator[Word], wanted: Type) -> object:
        if is_composite(wanted):
            return tuple(take(scalars, inner) for _, inner in members(wanted))
        bits = pointer_of(next(scalars, 0)).address
        return floats.from_bits(bits, wanted.bits) if isinstance(wanted, FloatType) else bits

    return take(iter(scalars_of(value)), type_)


def thread_info(kernel: Kernel, thread: Thread) -> ThreadInfo:
    frames = []
    for frame in thread.context.own_frames():
        routine = frame.routine
        values = {n: shown(value, routine.slots[n].type) for n, value in frame.registers().items()}
        place = users_place(locations_of(thread.context.code, routine, frame.pc))
        frames.append(FrameInfo(routine.name, place, print_instruction(frame.instruction), values))
    waiting = kernel.names.awaited_by(thread.context)
    return ThreadInfo(thread.number, thread.process.number, waiting, tuple(frames))


def stack_blocks(kernel: Kernel) -> Table:
    rows: list[tuple[str, ...]] = []
    for number, context in kernel.contexts.by_thread.items():
        for top, _, floor, *_ in reversed(list(context.stack_blocks())):
            block = kernel.table[top.identity]
            rows.append(
                (f"thread {number}", f"{block.address:#x}", str(block.size), str(max(floor, 0)))
            )
    return Table("Stack blocks", ("owner", "address", "bytes", "from depth"), rows)
