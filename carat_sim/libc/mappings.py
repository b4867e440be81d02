"""mmap and its relatives. A mapping is an allocation with pages of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from carat_sim.ir.types import align_up
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.descriptors import Endless, OpenFile
from carat_sim.libc.file_views import FileView
from carat_sim.libc.filesystem import File
from carat_sim.libc.library import Libc, Mapping
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Shortage, Syscall, unsupported
from carat_sim.runtime.allocations import Allocation

_MAP_SHARED, _MAP_PRIVATE, _MAP_FIXED, _MAP_ANONYMOUS = 1, 2, 0x10, 0x20
_MREMAP_MAYMOVE, _MADV_DONTNEED = 1, 4


def permission_of(bits: int) -> Access:
    """PROT_READ and SIM_READ are 1; PROT_WRITE and SIM_WRITE are 2."""
    return Access.WRITE if bits & 2 else Access(bits & 1)


def _in_memory(c: Libc, block: Allocation, action: Callable[[], object]) -> Syscall:
    """Do something with the world stopped (CARAT section 2.2), and the block out of swap."""

    def carry_out() -> object:
        if not c.kernel.moves.bring_back(block):
            raise CError(Errno.ENOMEM)
        return action()

    return Syscall(carry_out)


def _pages_at(c: Libc, start: Ptr, size: int) -> tuple[Allocation, int, int] | None:
    """The process's mapping that an address is in, and the offsets of `size` bytes from there."""
    block = c.table.owner(start)
    if (
        not block
        or block.kind != "mapping"
        or not c.kernel.allocator.holds(c.process.number, block)
    ):
        return None
    if (low := start.address - block.address) % PAGE:
        raise CError(Errno.EINVAL)
    return block, low, low + align_up(size, PAGE)


def _permit(c: Libc, block: Allocation, low: int, high: int, permission: Access) -> None:
    c.kernel.space.permit(c.process.number, block.address + low, block.address + high, permission)


def _fill(c: Libc, block: Allocation, low: int, high: int, file: File, offset: int) -> None:
    data = c.services.files.read(file, offset, high - low)
    c.kernel.space.poke(c.process.number, block.address + low, data)


# Making one


def _file_to_map(c: Libc, number: int, flags: int, permission: Access) -> File | None:
    if flags & _MAP_ANONYMOUS or isinstance(opened := c.descriptors[number], Endless):
        return None
    if not isinstance(opened, OpenFile):
        raise CError(Errno.ENODEV)
    writes_file = flags & _MAP_SHARED and permission == Access.WRITE
    if not opened.readable or (writes_file and not opened.writable):
        raise CError(Errno.EACCES)
    return opened.file


@export("mmap64", fails_with=-1)
def mmap(
    c: Libc, hint: Ptr, size: Size, protection: Int, flags: Int, number: Int, offset: Long
) -> Ptr:
    if not size or offset < 0 or offset % PAGE or not flags & (_MAP_SHARED | _MAP_PRIVATE):
        raise CError(Errno.EINVAL)
    size = align_up(size, PAGE)
    permission = permission_of(protection)
    file = _file_to_map(c, number, flags, permission)
    if flags & _MAP_FIXED:
        raise _map_over(c, hint, size, permission, flags, file, offset)
    is_shared = bool(flags & _MAP_SHARED)
    may_write = not (is_shared and file) or c.descriptors[number].writable
    return _map(c, Mapping(((0, size),), file, offset, may_write), permission, is_shared)


def _map(c: Libc, mapping: Mapping, permission: Access, is_shared: bool) -> Ptr:
    ((_, size),), file, offset = mapping.parts, mapping.file, mapping.offset
    if file:
        c.services.files.gather(file, offset, offset + size)
    for view in file.views if file and is_shared else ():
        if view.offset < offset + size and offset < view.end:
            raise _map_again(c, view, mapping, permission)
    block = c.allocate("mapping", size, zero=True)
    if file:
        _fill(c, block, 0, size, file, offset)
    if is_shared:
        block.share_with(c.process.number)
        c.kernel.allocator.hold(c.process.number, block)
    if file and is_shared:
        file.views.append(FileView(c.kernel.space, block, offset))
    c.mappings[block] = mapping
    _permit(c, block, 0, size, permission)
    return block.pointer


def _map_again(c: Libc, view: FileView, new: Mapping, permission: Access) -> Syscall:
    """Without page tables a byte has only one address, so both mappings must be the same memory."""
    ((_, size),), offset = new.parts, new.offset
    if offset < view.offset or view.end < offset + size:
        raise unsupported("a shared mapping of a file that partly overlaps another")
    block, low = view.block, offset - view.offset

    def join() -> Ptr:
        block.share_with(c.process.number)
        c.kernel.allocator.hold(c.process.number, block)
        old = c.mappings.get(block, Mapping((), new.file, view.offset, may_write=False))
        parts = *old.parts, (low, low + size)
        c.mappings[block] = replace(old, parts=parts, may_write=old.may_write or new.may_write)
        regions = c.kernel.space.processes[c.process.number].regions
        had = regions.greatest(block.address + low, block.address + low + size)
        _permit(c, block, low, low + size, Access(max(had, permission)))
        return block.pointer + low

    return _in_memory(c, block, join)


def _map_over(
    c: Libc, start: Ptr, size: int, permission: Access, flags: int, file: File | None, offset: int
) -> Syscall:
    if not (found := _pages_at(c, start, size)) or found[1] < 0 or found[2] > found[0].size:
        raise unsupported("MAP_FIXED outside one of the program's own mappings")
    block, low, high = found
    if flags & _MAP_SHARED or block.shared_with:
        raise unsupported("MAP_FIXED with a shared mapping")

    def renew() -> Ptr:
        c.kernel.space.discard(c.process.number, block.address + low, block.address + high)
        if file:
            _fill(c, block, low, high, file, offset)
        old = c.mappings[block]
        parts = *_without(old.parts, low, high), (low, high)
        start, end = old.offset + low, old.offset + high
        overlays = [each for each in old.overlays if not start <= each[0] <= each[1] <= end]
        if file or old.file or overlays:
            overlays.append((start, end, file, offset))
        c.mappings[block] = replace(old, parts=parts, overlays=tuple(overlays))
        _permit(c, block, low, high, permission)
        return block.pointer + low

    return _in_memory(c, block, renew)


# Giving it back


def _without(parts: tuple[tuple[int, int], ...], low: int, high: int) -> list[tuple[int, int]]:
    if (low, high) in parts:  # if it was mapped twice, the other stays
        at = parts.index((low, high))
        return [*parts[:at], *parts[at + 1 :]]
    pieces = (each for a, b in parts for each in ((a, min(b, low)), (max(a, high), b)))
    return [(start, end) for start, end in pieces if start < end]


def _unmap(c: Libc, block: Allocation, low: int, high: int) -> int:
    allocator, mapping = c.kernel.allocator, c.mappings[block]
    low = max(low, 0)
    high = min(high, block.size)
    if low >= high:
        return 0
    if mapping.file and block.shared_with:
        c.services.files.gather(mapping.file, mapping.offset + low, mapping.offset + high)
        c.services.files.sync(mapping.file)
    if not (parts := _without(mapping.parts, low, high)):
        del c.mappings[block]
        allocator.let_go(c.process.number, block)
    elif block.has_holders or block.shared_with or allocator.block_size:
        c.mappings[block] = replace(mapping, parts=tuple(parts))
        if not any(start <= low and high <= end for start, end in parts):
            allocator.unshare(block, c.process.number, low, high)
    else:
        _cut(c, block, mapping, low, high)
    return 0


def _cut(c: Libc, block: Allocation, mapping: Mapping, low: int, high: int) -> None:
    """Give back the frames of part of a mapping. A hole in the middle makes it two."""
    start, size = block.address, block.size
    c.kernel.space.forget(block.process, start + low, high - low)
    if low and high < size:
        upper = c.table[c.machine.call(mechanisms.pool_split, block.raw, high)]
        c.mappings[upper] = replace(
            mapping, parts=((0, size - high),), offset=mapping.offset + high
        )
    first, last = (0, low) if low else (high, size)
    c.kernel.contexts.note_growth(block.identity, -first)
    mechanisms.table_set_extent(c.table.raw, block.raw, start + first, last - first)
    c.mappings[block] = replace(mapping, parts=((0, last - first),), offset=mapping.offset + first)
    c.kernel.allocator.remove_pages(c.kernel.allocator.pool_of(block), start + low, start + high)


@export()
def munmap(c: Libc, start: Ptr, size: Size) -> Int:
    owner = c.table.owner(start)
    if not size or not owner or owner.kind != "mapping":
        raise CError(Errno.EINVAL)
    if not (found := _pages_at(c, start, size)):
        return 0  # it has been unmapped already
    block, low, high = found
    if block.is_pinned:  # the range may run on into other mappings
        for later in c.table.starting_in(block.end, min(block.address + high, 1 << 63)):
            if later.is_pinned and later in c.mappings:
                _unmap(c, later, 0, block.address + high - later.address)
    if low <= 0 and high >= block.size:
        return _unmap(c, block, low, high)
    if 0 < low < high < block.size and not block.has_holders:
        c.table.observe(start, "munmap cut it in two")  # pointers may still lead across the hole
    raise _in_memory(c, block, lambda: _unmap(c, block, low, high))


@export(fails_with=-1)
def mremap(c: Libc, start: Ptr, old_size: Size, size: Size, flags: Int) -> Ptr:
    if not size or flags & ~_MREMAP_MAYMOVE:
        raise CError(Errno.EINVAL)
    if not (found := _pages_at(c, start, old_size)) or found[1] < 0 or found[2] > found[0].size:
        raise CError(Errno.EFAULT)
    block, low, high = found
    size = align_up(size, PAGE)
    if low + size <= high:
        if low + size < high < block.size:
            c.table.observe(start, "mremap cut it in two")
        raise _in_memory(
            c, block, lambda: _unmap(c, block, low + size, high) or block.pointer + low
        )
    if not flags:
        raise CError(Errno.ENOMEM)
    if low and high < block.size:
        c.table.observe(start, "mremap cut it in two")
    raise _in_memory(c, block, lambda: _regrow(c, block, low, high, size))


def _regrow(c: Libc, block: Allocation, low: int, high: int, size: int) -> Ptr:
    mapping, regions = c.mappings[block], c.kernel.space.processes[c.process.number].regions
    permission = Access(regions.greatest(block.address + low, block.address + high))
    larger = replace(mapping, parts=((0, size),), offset=mapping.offset + low)
    if block.shared_with and not mapping.file:
        raise unsupported("growing a shared mapping that has no file")
    try:  # once there is room for this, there is room for the mapping itself
        trial = c.kernel.moves.allocate_now(
            c.process.number, "mapping", size, keep={block.identity}
        )
    except Shortage:
        raise CError(Errno.ENOMEM) from None
    c.kernel.allocator.free(trial)
    if block.shared_with:
        _unmap(c, block, low, high)
        return _map(c, larger, permission, is_shared=True)
    grown = _map(c, larger, Access.WRITE, is_shared=False)
    _permit(c, block, low, high, Access.READ)
    c.memory.copy(grown, block.pointer + low, high - low)
    _permit(c, c.table[grown.identity], 0, size, permission)
    _unmap(c, block, low, high)
    return grown


# Changing one


@export()
def msync(c: Libc, start: Ptr, size: Size) -> Int:
    if not (found := _pages_at(c, start, size)):
        raise CError(Errno.ENOMEM)
    block, low, high = found
    if file := (mapping := c.mappings[block]).file:
        c.services.files.gather(file, mapping.offset + low, mapping.offset + high)
        if not c.services.files.sync(file):
            raise CError(Errno.EIO)
    return 0


@export()
def madvise(c: Libc, start: Ptr, size: Size, advice: Int) -> Int:
    """Only MADV_DONTNEED changes what a program sees."""
    found = _pages_at(c, start, size)
    if advice != _MADV_DONTNEED or (found and found[0].shared_with):
        return 0
    if not found:
        _require_page_start(c, start)
        c.memory.fill(start, 0, align_up(size, PAGE))
        return 0
    block = found[0]
    low = max(found[1], 0)
    high = min(found[2], found[0].size)

    def drop() -> int:
        base = (mapping := c.mappings[block]).offset
        for start, end, file, offset in (
            (base, base + high, mapping.file, base),
            *mapping.overlays,
        ):
            first = max(low, start - base)
            last = min(high, end - base)
            if first < last:
                c.kernel.space.discard(
                    c.process.number, block.address + first, block.address + last
                )
            if first < last and file:
                _fill(c, block, first, last, file, offset + base + first - start)
        return 0

    raise _in_memory(c, block, drop)


def _require_page_start(c: Libc, start: Ptr) -> None:
    block = c.table.owner(start)
    if block and block.align < PAGE:  # whether it starts on a page depends on where it is
        c.table.observe(start, "mprotect tested its alignment")
    if (start.address - (block.address if block and not block.is_pinned else 0)) % PAGE:
        raise CError(Errno.EINVAL)


def change_protection(c: Libc, start: Ptr, size: int, protection: int) -> Syscall:
    """A region change stops the world (CARAT section 2.2)."""
    handle = c.table.handle(start)
    permission = permission_of(protection)

    def change() -> int:
        block = c.table.owner(c.table.from_handle(handle))
        if block and (block.is_freed or not c.kernel.moves.bring_back(block)):
            raise CError(Errno.ENOMEM)
        mapping = c.mappings.get(block) if block else None
        if mapping and permission == Access.WRITE and not mapping.may_write:
            raise CError(Errno.EACCES)
        address = c.table.from_handle(handle).address
        if not c.kernel.allocator.protect(c.process.number, address, address + size, permission):
            raise CError(Errno.EACCES)
        return 0

    return Syscall(change)


@export()
def mprotect(c: Libc, start: Ptr, size: Size, protection: Int) -> Int:
    _require_page_start(c, start)
    raise change_protection(c, start, align_up(size, PAGE), protection)
