"""The system calls that make mappings, and give them back."""

from __future__ import annotations

from dataclasses import replace

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno, Int, Long, MapFlags, Protection, Ptr, Size
from carat_sim.kernel.files import views
from carat_sim.kernel.files.descriptors import Endless, OpenFile
from carat_sim.kernel.files.views import FileView
from carat_sim.kernel.memory import past_end, synonyms
from carat_sim.kernel.memory.mappings import (
    fill,
    pages_at,
    permission_of,
    permit,
    when_in_memory,
)
from carat_sim.kernel.task import Mapping, Task
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import SYNONYMS, Access
from carat_sim.machine.traps import Syscall, unsupported
from carat_sim.runtime.allocations import Allocation

_MAP_SHARED, _MAP_PRIVATE, _MAP_FIXED, _MAP_ANONYMOUS = 1, 2, 0x10, 0x20
_MAP_FIXED_NOREPLACE = 0x100000


# Making one


def _file_to_map(task: Task, number: int, flags: int, permission: Access) -> OpenFile | None:
    if flags & _MAP_ANONYMOUS or isinstance(opened := task.descriptors[number], Endless):
        return None
    if not isinstance(opened, OpenFile):
        raise CError(Errno.ENODEV)
    writes_file = flags & _MAP_SHARED and permission == Access.WRITE
    if not opened.readable or (writes_file and not opened.writable):
        raise CError(Errno.EACCES)
    return opened


def mmap(
    task: Task,
    hint: Ptr,
    size: Size,
    protection: Protection,
    flags: MapFlags,
    number: Int,
    offset: Long,
) -> Ptr:
    if (
        not size
        or offset < 0
        or offset % task.machine.page
        or not flags & (_MAP_SHARED | _MAP_PRIVATE)
    ):
        raise CError(Errno.EINVAL)
    size = align_up(size, task.machine.page)
    permission = permission_of(protection)
    file = _file_to_map(task, number, flags, permission)
    if flags & _MAP_FIXED_NOREPLACE:
        if _is_in_use(task, hint, size):
            raise CError(Errno.EEXIST)
        flags |= _MAP_FIXED
    if flags & _MAP_FIXED:
        raise _map_over(task, hint, size, permission, flags, file, offset)
    is_shared = bool(flags & _MAP_SHARED)
    may_write = not (is_shared and file) or task.descriptors[number].writable
    return map_new(task, Mapping(((0, size),), file, offset, may_write), permission, is_shared)


def _is_in_use(task: Task, start: Ptr, size: int) -> bool:
    """By the block that a pointer came from, since what else is near depends on the moves."""
    if start.address in SYNONYMS:
        return bool(synonyms.overlapping(task, start.address, size))
    block = task.table.owner(start)
    if not block or not task.kernel.allocator.holds(task.process.number, block):
        return False
    low = start.address - block.address
    parts = task.mappings[block].parts if block in task.mappings else ((0, block.size),)
    return any(first < low + size and low < last for first, last in parts)


def map_new(task: Task, mapping: Mapping, permission: Access, is_shared: bool) -> Ptr:
    ((_, size),), file, offset = mapping.parts, mapping.file, mapping.offset
    if file:
        file.node.has_been_mapped = True
        views.write_back(file.node, offset, offset + size)
    if file and is_shared and (found := views.views_within(file.node, offset, offset + size)):
        if _can_join(task, found[0], offset, offset + size):
            raise _join(task, found[0], mapping, permission)
        return map_as_synonym(task, file, mapping, permission)
    block = _new_block(task, mapping, is_shared)
    permit(task, block, 0, size, permission)
    past_end.withhold(task, block)
    return block.pointer


def _new_block(task: Task, mapping: Mapping, is_shared: bool) -> Allocation:
    ((_, size),), file, offset = mapping.parts, mapping.file, mapping.offset
    block = task.kernel.allocator.allocate(task.process.number, "mapping", size, 1, zero=True)
    data = fill(task, block, 0, size, file, offset) if file else b""
    if is_shared:
        block.share_with(task.process.number)
        task.kernel.allocator.hold(task.process.number, block)
    if is_shared and mapping.may_write:
        task.kernel.relatives.shared(block)
    if file and is_shared:
        contents = file.contents if file.writable else None
        view = FileView(task.kernel.space, block, offset, offset + size, contents)
        view.note_clean(offset, data)
        views.add_view(file.node, view)
    task.mappings[block] = mapping
    return block


def _hold(task: Task, view: FileView, file: OpenFile | None) -> None:
    """Become one of those who keep a view's block, with none of it mapped yet."""
    if file and file.writable:
        view.contents = file.contents
        task.kernel.relatives.shared(view.block)
    view.block.share_with(task.process.number)
    task.kernel.allocator.hold(task.process.number, view.block)
    task.mappings.setdefault(view.block, Mapping((), file, view.offset))


def _can_join(task: Task, view: FileView, start: int, end: int) -> bool:
    """Another process's block will do, at its one address, if it has all of the bytes."""
    held = task.mappings.get(view.block)
    return view.offset <= start and end <= view.end and not (held and held.parts)


def _join(task: Task, view: FileView, new: Mapping, permission: Access) -> Syscall:
    ((_, size),) = new.parts
    block, low = view.block, new.offset - view.offset

    def join() -> Ptr:
        _hold(task, view, new.file)
        past_end.give_back(task, block)
        task.mappings[block] = replace(
            task.mappings[block], parts=((low, low + size),), may_write=new.may_write
        )
        permit(task, block, low, low + size, permission)
        past_end.withhold(task, block)
        return block.pointer + low

    return when_in_memory(task, block, join)


def map_as_synonym(task: Task, file: OpenFile, new: Mapping, permission: Access) -> Ptr:
    """Those of its bytes that nobody has mapped yet get blocks, which only the synonym reaches."""
    ((_, size),) = new.parts
    start, end = new.offset, new.offset + size
    found = views.views_within(file.node, start, end)
    lows, highs = [start, *(each.end for each in found)], [*(each.offset for each in found), end]
    for low, high in zip(lows, highs, strict=True):
        if low < high:
            gap = replace(new, parts=((0, high - low),), offset=low)
            block = _new_block(task, gap, is_shared=True)
            task.mappings[block] = replace(task.mappings[block], parts=())
            permit(task, block, 0, high - low, Access.NONE)
    found = views.views_within(file.node, start, end)
    for view in found:
        _hold(task, view, file)
    return synonyms.make(task, new, permission, found)


def _map_over(
    task: Task,
    start: Ptr,
    size: int,
    permission: Access,
    flags: int,
    file: OpenFile | None,
    offset: int,
) -> Syscall:
    if not (found := pages_at(task, start, size)) or found[1] < 0 or found[2] > found[0].size:
        raise unsupported("MAP_FIXED outside one of the program's own mappings")
    block, low, high = found
    if flags & _MAP_SHARED or block.shared_with:
        raise unsupported("MAP_FIXED with a shared mapping")

    def renew() -> Ptr:
        past_end.give_back(task, block)
        task.kernel.space.discard(task.process.number, block.address + low, block.address + high)
        if file:
            fill(task, block, low, high, file, offset)
        old = task.mappings[block]
        parts = *_without(old.parts, low, high), (low, high)
        start, end = old.offset + low, old.offset + high
        overlays = [each for each in old.overlays if not start <= each[0] <= each[1] <= end]
        if file or old.file or overlays:
            overlays.append((start, end, file, offset))
        task.mappings[block] = replace(old, parts=parts, overlays=tuple(overlays))
        permit(task, block, low, high, permission)
        return block.pointer + low

    return when_in_memory(task, block, renew)


# Giving it back


def _without(parts: tuple[tuple[int, int], ...], low: int, high: int) -> list[tuple[int, int]]:
    pieces = (each for a, b in parts for each in ((a, min(b, low)), (max(a, high), b)))
    return [(start, end) for start, end in pieces if start < end]


def unmap(task: Task, block: Allocation, low: int, high: int) -> int:
    allocator, mapping = task.kernel.allocator, task.mappings[block]
    low = max(low, 0)
    high = min(high, block.size)
    if low >= high:
        return 0
    if mapping.file and block.shared_with:
        task.write_back(mapping.file, mapping.offset + low, mapping.offset + high, pins=True)
    if not (parts := _without(mapping.parts, low, high)) and not mapping.in_synonyms:
        del task.mappings[block]
        allocator.let_go(task.process.number, block)
    elif block.has_holders or block.shared_with or allocator.block_size:
        task.mappings[block] = replace(mapping, parts=tuple(parts))
        past_end.give_back(task, block)
        allocator.unshare(block, task.process.number, low, high)
        past_end.withhold(task, block)
    else:
        _cut(task, block, mapping, low, high)
    return 0


def _cut(task: Task, block: Allocation, mapping: Mapping, low: int, high: int) -> None:
    """Give back the frames of part of a mapping. A hole in the middle makes it two."""
    start, size = block.address, block.size
    task.kernel.space.forget(block.process, start + low, high - low)
    if low and high < size:
        upper = task.table[task.machine.call(mechanisms.pool_split, block.raw, high)]
        task.mappings[upper] = replace(
            mapping, parts=((0, size - high),), offset=mapping.offset + high
        )
    first, last = (0, low) if low else (high, size)
    task.kernel.contexts.note_growth(block.identity, -first)
    mechanisms.table_set_extent(task.table.raw, block.raw, start + first, last - first)
    room = mapping.room
    if low and "mremap" in task.process.image.code.program.module.declared:
        room = high - low + (room if high == size else 0)
    task.mappings[block] = replace(
        mapping, parts=((0, last - first),), offset=mapping.offset + first, room=room
    )
    task.kernel.allocator.remove_pages(
        task.kernel.allocator.pool_of(block), start + low, start + high
    )
    if low and room:
        task.kernel.space.set_aside(block.end, block.end + room)


def munmap(task: Task, start: Ptr, size: Size) -> Int:
    if size and start.address in SYNONYMS:
        return synonyms.unmap(task, start.address, size)
    owner = task.table.owner(start)
    if size and not owner and start.address % task.machine.page == 0:
        return 0  # nothing is there
    if not size or not owner or owner.kind != "mapping":
        raise CError(Errno.EINVAL)
    if not (found := pages_at(task, start, size)):
        return 0  # it has been unmapped already
    block, low, high = found
    if block.is_pinned:  # the range may run on into other mappings
        for later in task.table.starting_in(block.end, min(block.address + high, 1 << 63)):
            if later.is_pinned and later in task.mappings:
                unmap(task, later, 0, block.address + high - later.address)
    if low <= 0 and high >= block.size and not task.mappings[block].in_synonyms:
        return unmap(task, block, low, high)
    if 0 < low < high < block.size and not block.has_holders:
        task.table.observe(start, "munmap cut it in two")  # pointers may still lead across the hole
    raise when_in_memory(task, block, lambda: unmap(task, block, low, high))
