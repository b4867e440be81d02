"""What the calls on mappings share. A mapping is an allocation with pages of its own."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno, Ptr
from carat_sim.kernel.files.descriptors import OpenFile
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Syscall
from carat_sim.runtime.allocations import Allocation


def permission_of(bits: int) -> Access:
    """PROT_READ and SIM_READ are 1; PROT_WRITE and SIM_WRITE are 2."""
    return Access.WRITE if bits & 2 else Access(bits & 1)


def when_in_memory(task: Task, block: Allocation, action: Callable[[], object]) -> Syscall:
    """Do something with the world stopped (CARAT section 2.2), and the block out of swap."""

    def carry_out() -> object:
        if not task.kernel.moves.bring_back(block):
            raise CError(Errno.ENOMEM)
        return action()

    return Syscall(carry_out)


def pages_at(task: Task, start: Ptr, size: int) -> tuple[Allocation, int, int] | None:
    """The process's mapping that an address is in, and the offsets of `size` bytes from there."""
    block = task.table.owner(start)
    if (
        not block
        or block.kind != "mapping"
        or not task.kernel.allocator.holds(task.process.number, block)
    ):
        return None
    if (low := start.address - block.address) % task.machine.page:
        raise CError(Errno.EINVAL)
    return block, low, low + align_up(size, task.machine.page)


def permit(task: Task, block: Allocation, low: int, high: int, permission: Access) -> None:
    task.kernel.space.permit(
        task.process.number, block.address + low, block.address + high, permission
    )


def fill(task: Task, block: Allocation, low: int, high: int, file: OpenFile, offset: int) -> bytes:
    data = file.read_at(offset, high - low)
    task.kernel.space.poke(task.process.number, block.address + low, data)
    return data


def require_mapped(task: Task, start: Ptr, size: int) -> tuple[Allocation, int, int] | None:
    """As `pages_at`, but with ENOMEM for a hole. None is memory that is not a mapping."""
    if not (found := pages_at(task, start, size)):
        block = task.table.owner(start)
        if not block or block.is_freed or block.kind == "mapping":
            raise CError(Errno.ENOMEM)
        return None
    block, reached, high = found
    for first, last in sorted(task.mappings[block].parts):
        if first <= reached:
            reached = max(reached, last)
    if reached < high:
        raise CError(Errno.ENOMEM)
    return found
