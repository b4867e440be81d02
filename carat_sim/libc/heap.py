"""The relatives of malloc that `heap.c` lacks, anonymous mmap, and mprotect."""

from __future__ import annotations

from carat_sim.ir.types import align_up
from carat_sim.libc import in_c
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import PAGE, WORD, Access
from carat_sim.machine.traps import Syscall

_MAP_FIXED, _MAP_ANONYMOUS = 0x10, 0x20


def calloc(c: Libc, size: int) -> Ptr:
    block: Ptr = in_c.call("calloc", c, 1, size)
    return block


def realloc(c: Libc, pointer: Ptr, size: int) -> Ptr:
    block: Ptr = in_c.call("realloc", c, pointer, min(size, WORD))
    return block


def free(c: Libc, pointer: Ptr) -> None:
    in_c.call("free", c, pointer)


def duplicate(c: Libc, text: bytes) -> Ptr:
    block: Ptr = in_c.call("malloc", c, len(text) + 1)
    c.memory.write(block, text + b"\0")
    return block


@export()
def sim_block_size(c: Libc) -> Size:
    return c.kernel.settings.number("kernel.block_size")


@export()
def sim_block(c: Libc) -> Ptr:
    return c.allocate("block", sim_block_size(c), zero=True).pointer


@export("memalign")
def aligned_alloc(c: Libc, align: Size, size: Size) -> Ptr:
    if align & align - 1:
        raise CError(Errno.EINVAL)
    return c.allocate("heap", size, align).pointer


@export()
def valloc(c: Libc, size: Size) -> Ptr:
    return aligned_alloc(c, PAGE, size)


@export(fails_with=Errno.ENOMEM)
def posix_memalign(c: Libc, result: Ptr, align: Size, size: Size) -> Int:
    if align < 8 or align & align - 1:
        return Errno.EINVAL
    c.memory.probe(result, 8, Access.WRITE)
    c.memory.write_pointer(result, aligned_alloc(c, align, size))
    return 0


@export()
def reallocarray(c: Libc, pointer: Ptr, count: Size, size: Size) -> Ptr:
    return realloc(c, pointer, count * size)


def permission_of(bits: int) -> Access:
    """PROT_READ and SIM_READ are 1; PROT_WRITE and SIM_WRITE are 2."""
    return Access.WRITE if bits & 2 else Access(bits & 1)


@export("mmap64", fails_with=-1)
def mmap(c: Libc, hint: Ptr, size: Size, protection: Int, flags: Int) -> Ptr:
    if not size or flags & _MAP_FIXED or not flags & _MAP_ANONYMOUS:
        raise CError(Errno.ENODEV if size else Errno.EINVAL)
    mapping = c.allocate("mapping", align_up(size, PAGE), zero=True)
    c.kernel.space.permit(c.process.number, mapping.address, mapping.end, permission_of(protection))
    return mapping.pointer


@export()
def munmap(c: Libc, start: Ptr, size: Size) -> Int:
    """Part of a mapping only loses its permissions; the frames go when all of it is unmapped."""
    mapping = c.table.owner(start)
    if not mapping or mapping.kind != "mapping" or mapping.is_freed or not size:
        raise CError(Errno.EINVAL)
    is_whole = start.address == mapping.address and align_up(size, PAGE) >= mapping.size
    if is_whole and mapping.process == c.process.number:
        c.kernel.allocator.free(mapping)
        return 0
    return mprotect(c, start, size, 0)


def change_protection(c: Libc, start: Ptr, size: int, protection: int) -> Syscall:
    """A region change stops the world (CARAT section 2.2)."""
    handle, permission = c.table.handle(start), permission_of(protection)

    def change() -> int:
        block = c.table.owner(c.table.from_handle(handle))
        if block and (block.is_freed or not c.kernel.moves.bring_back(block)):
            raise CError(Errno.ENOMEM)
        address = c.table.from_handle(handle).address
        if not c.kernel.allocator.protect(c.process.number, address, address + size, permission):
            raise CError(Errno.EACCES)
        return 0

    return Syscall(change)


@export()
def mprotect(c: Libc, start: Ptr, size: Size, protection: Int) -> Int:
    block = c.table.owner(start)
    if block and block.align < PAGE:  # whether it starts on a page depends on where it is
        c.table.observe(start, "mprotect tested its alignment")
    if (start.address - (block.address if block and not block.is_pinned else 0)) % PAGE:
        raise CError(Errno.EINVAL)
    raise change_protection(c, start, align_up(size, PAGE), protection)
