"""The system calls on the pages of a mapping that is there already."""

from __future__ import annotations

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno, Int, Protection, Ptr, Size
from carat_sim.kernel.files import views
from carat_sim.kernel.memory import past_end, synonyms
from carat_sim.kernel.memory.mappings import (
    fill,
    permission_of,
    require_mapped,
    when_in_memory,
)
from carat_sim.kernel.process.resources import in_memory
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SWAPPED, SYNONYMS, Access
from carat_sim.machine.traps import Syscall

_MS_ASYNC, _MS_INVALIDATE, _MS_SYNC = 1, 2, 4
_MADV_DONTNEED = 4


def mlock(task: Task, start: Ptr, size: Size) -> Int:
    """It only checks its range. Swap changes nothing that a program computes."""
    block = task.table.owner(task.kernel.space.meaning(task.process.number, start))
    if size and (not block or block.is_freed):
        raise CError(Errno.ENOMEM)
    return 0


def mincore(task: Task, start: Ptr, size: Size, result: Ptr) -> Int:
    if start.address in SYNONYMS:
        synonyms.require_mapped(task, start.address, size)
    elif not require_mapped(task, start, size):
        _require_page_start(task, start)
    allocator, process = task.kernel.allocator, task.process.number
    pages = range(start.address, start.address + min(size, SWAPPED), task.machine.page)
    task.memory.probe(result, len(pages), Access.WRITE)
    meant = (allocator.space.meaning(process, Ptr(page)).address for page in pages)
    present = (in_memory(allocator, process, page, page + task.machine.page) > 0 for page in meant)
    task.memory.write(result, bytes(present))
    return 0


def msync(task: Task, start: Ptr, size: Size, flags: Int) -> Int:
    if flags & ~(_MS_ASYNC | _MS_INVALIDATE | _MS_SYNC) or (flags & _MS_ASYNC and flags & _MS_SYNC):
        raise CError(Errno.EINVAL)
    if start.address in SYNONYMS:
        return synonyms.synchronise(task, start.address, size)
    if not (found := require_mapped(task, start, size)):
        return 0
    block, low, high = found
    if file := (mapping := task.mappings[block]).file:
        views.write_back(file.node, mapping.offset + low, mapping.offset + high)
    return 0


def madvise(task: Task, start: Ptr, size: Size, advice: Int) -> Int:
    """Only MADV_DONTNEED changes what a program sees."""
    if start.address in SYNONYMS:
        synonyms.require_mapped(task, start.address, size)
        return 0
    found = require_mapped(task, start, size)
    if advice != _MADV_DONTNEED or (found and found[0].shared_with):
        return 0
    if not found:
        _require_page_start(task, start)
        task.memory.fill(start, 0, align_up(size, task.machine.page))
        return 0
    block = found[0]
    low = max(found[1], 0)
    high = min(found[2], found[0].size)

    def drop() -> int:
        task.note_peak()
        base = (mapping := task.mappings[block]).offset
        for start, end, file, offset in (
            (base, base + high, mapping.file, base),
            *mapping.overlays,
        ):
            first = max(low, start - base)
            last = min(high, end - base)
            if first < last:
                task.kernel.space.discard(
                    task.process.number, block.address + first, block.address + last
                )
            if first < last and file:
                fill(task, block, first, last, file, offset + base + first - start)
        return 0

    raise when_in_memory(task, block, drop)


def _require_page_start(task: Task, start: Ptr) -> None:
    block = task.table.owner(start)
    if (
        block and block.align < task.machine.page
    ):  # whether it starts on a page depends on where it is
        task.table.observe(start, "mprotect tested its alignment")
    if (
        start.address - (block.address if block and not block.is_pinned else 0)
    ) % task.machine.page:
        raise CError(Errno.EINVAL)


def change_protection(task: Task, start: Ptr, size: int, protection: int) -> Syscall:
    """A region change stops the world (CARAT section 2.2)."""
    handle = task.table.handle(start)
    permission = permission_of(protection)

    def change() -> int:
        block = task.table.owner(task.table.from_handle(handle))
        if block and (block.is_freed or not task.kernel.moves.bring_back(block)):
            raise CError(Errno.ENOMEM)
        mapping = task.mappings.get(block) if block else None
        if mapping and permission == Access.WRITE and not mapping.may_write:
            raise CError(Errno.EACCES)
        address = task.table.from_handle(handle).address
        if block and mapping:
            past_end.give_back(task, block)
        is_done = task.kernel.allocator.protect(
            task.process.number, address, address + size, permission
        )
        if block and mapping:
            past_end.withhold(task, block)
        if not is_done:
            raise CError(Errno.EACCES)
        return 0

    return Syscall(change)


def mprotect(task: Task, start: Ptr, size: Size, protection: Protection) -> Int:
    if start.address in SYNONYMS:
        return synonyms.protect(task, start.address, size, permission_of(protection))
    _require_page_start(task, start)
    if (block := task.table.owner(start)) and block.kind == "mapping" and not block.is_pinned:
        require_mapped(task, start, size)
    raise change_protection(task, start, align_up(size, task.machine.page), protection)
