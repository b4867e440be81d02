"""Read-only descriptions of the machine's state. They do not change when the machine does."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.debug import Location
from carat_sim.ir.printer import print_instruction
from carat_sim.kernel import naming
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import WORD
from carat_sim.protection.backend import Table
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class AllocationInfo:
    id: int
    name: str
    kind: str
    address: int
    size: int
    process: int
    escapes: tuple[int, ...]  # the slots that point to it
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
    system: System, allocation: Allocation, namer: naming.Namer = naming.allocation
) -> AllocationInfo:
    return AllocationInfo(
        allocation.identity,
        namer(system, allocation),
        allocation.kind,
        allocation.address,
        allocation.size,
        allocation.process,
        tuple(sorted(allocation.escapes)),
        allocation.is_swapped,
        naming.pin(system, allocation) if allocation.pin else None,
    )


def _without_identity(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_without_identity, value))
    return value & WORD if isinstance(value, int) else value


def thread_info(system: System, thread: Thread) -> ThreadInfo:
    frames = []
    for frame in reversed(thread.frames):
        plan = thread.process.image.code.plan(frame.function)
        values = {
            plan.values[name].name: _without_identity(value)
            if name in plan.pointer_types
            else value
            for name, value in frame.registers.items()
            if name in plan.values
        }
        place = naming.place(system, thread.process.number, ((frame.function, frame.pc),))
        text = print_instruction(plan.steps[frame.pc].instruction)
        frames.append(FrameInfo(frame.function, place, text, values))
    waiting = thread.waiting.what if thread.waiting else None
    return ThreadInfo(thread.number, thread.process.number, waiting, tuple(frames))


def stack_blocks(system: System) -> Table:
    rows: list[tuple[str, ...]] = [
        (f"thread {thread.number}", f"{block.address:#x}", str(block.size), str(max(floor, 0)))
        for thread in system.threads.values()
        for block, _, floor in thread.segments
    ]
    return Table("Stack blocks", ("owner", "address", "bytes", "from depth"), rows)
