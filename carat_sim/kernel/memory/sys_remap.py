"""`mremap`: a mapping shrinks, grows in place, or grows by being copied."""

from __future__ import annotations

from dataclasses import replace

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno, Int, Ptr, Size
from carat_sim.kernel.memory import past_end, synonyms
from carat_sim.kernel.memory.mappings import fill, pages_at, permit, when_in_memory
from carat_sim.kernel.memory.sys_mappings import map_as_synonym, map_new, unmap
from carat_sim.kernel.task import Mapping, Task
from carat_sim.machine.pointers import SYNONYMS, Access
from carat_sim.machine.traps import Shortage, unsupported
from carat_sim.runtime.allocations import Allocation

_MREMAP_MAYMOVE = 1


def mremap(task: Task, start: Ptr, old_size: Size, size: Size, flags: Int) -> Ptr:
    if not size or flags & ~_MREMAP_MAYMOVE:
        raise CError(Errno.EINVAL)
    if start.address in SYNONYMS:
        return _remap_synonym(task, start, old_size, align_up(size, task.machine.page), flags)
    if not (found := pages_at(task, start, old_size)) or found[1] < 0 or found[2] > found[0].size:
        raise CError(Errno.EFAULT)
    block, low, high = found
    size = align_up(size, task.machine.page)
    if low + size <= high:
        if low + size < high < block.size:
            task.table.observe(start, "mremap cut it in two")
        raise when_in_memory(
            task, block, lambda: unmap(task, block, low + size, high) or block.pointer + low
        )
    has_room = _has_room(task, block, high, low + size)
    if not flags and not has_room:
        raise CError(Errno.ENOMEM)
    if low and high < block.size and not has_room:
        task.table.observe(start, "mremap cut it in two")

    def grow() -> Ptr:
        if has_room and _grow_in_place(task, block, high, low + size):
            return block.pointer + low
        if not flags:
            raise CError(Errno.ENOMEM)
        return _regrow(task, block, low, high, size)

    raise when_in_memory(task, block, grow)


def _remap_synonym(task: Task, start: Ptr, old_size: int, size: int, flags: int) -> Ptr:
    try:
        first, *_ = synonyms.require_mapped(task, start.address, max(old_size, 1))
    except CError as error:
        raise CError(Errno.EFAULT if error.errno == Errno.ENOMEM else error.errno) from None
    if size <= align_up(old_size, task.machine.page):
        synonyms.unmap(task, start.address + size, max(old_size - size, 0))
        return start
    if not flags:
        raise CError(Errno.ENOMEM)
    larger = Mapping(((0, size),), first.file, first.offset, first.may_write)
    grown = map_as_synonym(task, first.file, larger, first.permission)
    synonyms.unmap(task, start.address, old_size)
    return grown


def _has_room(task: Task, block: Allocation, low: int, high: int) -> bool:
    """Only pages that it has given back will do, since what else is near depends on the moves."""
    mapping = task.mappings[block]
    is_taken = any(first < high and low < last for first, last in mapping.parts)
    is_alone = not block.has_holders and not block.shared_with
    return not is_taken and high <= block.size + (mapping.room if is_alone else 0)


def _grow_in_place(task: Task, block: Allocation, low: int, high: int) -> bool:
    """Add the pages at these offsets, with the permission of the one before them."""
    extra = max(high - block.size, 0)
    if extra and (obey_limit := task.kernel.allocator.before_growing):
        obey_limit(task.kernel.allocator.pool_of(block), extra)
    if extra and not task.kernel.moves.lengthen(block, extra):
        return False
    past_end.give_back(task, block)
    mapping, regions = (
        task.mappings[block],
        task.kernel.space.processes[task.process.number].regions,
    )
    if mapping.file and not block.shared_with:
        fill(task, block, low, high, mapping.file, mapping.offset + low)
    parts = tuple((first, high if last == low else last) for first, last in mapping.parts)
    task.mappings[block] = replace(mapping, parts=parts, room=mapping.room - extra)
    end = block.address + low
    permit(task, block, low, high, Access(regions.greatest(end - 1, end)))
    past_end.withhold(task, block)
    return True


def _regrow(task: Task, block: Allocation, low: int, high: int, size: int) -> Ptr:
    past_end.give_back(task, block)
    mapping, regions = (
        task.mappings[block],
        task.kernel.space.processes[task.process.number].regions,
    )
    permission = Access(regions.greatest(block.address + low, block.address + high))
    larger = replace(
        mapping, parts=((0, size),), offset=mapping.offset + low, room=0, in_synonyms=0
    )
    if block.shared_with and not mapping.file:
        raise unsupported("growing a shared mapping that has no file")
    try:  # once there is room for this, there is room for the mapping itself
        trial = task.kernel.moves.allocate_now(
            task.process.number, "mapping", size, keep={block.identity}
        )
    except Shortage:
        raise CError(Errno.ENOMEM) from None
    task.kernel.allocator.free(trial)
    if block.shared_with:
        unmap(task, block, low, high)
        return map_new(task, larger, permission, is_shared=True)
    grown = map_new(task, larger, Access.WRITE, is_shared=False)
    past_end.give_back(task, task.table[grown.identity])
    permit(task, block, low, high, Access.READ)
    task.memory.copy(grown, block.pointer + low, high - low)
    permit(task, task.table[grown.identity], 0, size, permission)
    past_end.withhold(task, task.table[grown.identity])
    unmap(task, block, low, high)
    return grown
