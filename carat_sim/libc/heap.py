"""malloc and its relatives, anonymous mmap, and mprotect."""

from __future__ import annotations

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.pools import GAP, GRAIN
from carat_sim.kernel.moves import swap
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import PAGE, WORD, Access
from carat_sim.machine.traps import Fatal, Syscall
from carat_sim.runtime.allocations import Allocation

_MAP_FIXED, _MAP_ANONYMOUS = 0x10, 0x20


def _kind_for(c: Libc, size: int) -> str:
    """Where blocks are all that there is, a request for a whole one gets no gap after it."""
    return "block" if 0 <= c.system.block_size - size < GAP <= size else "heap"


@export()
def sim_block_size(c: Libc) -> Size:
    return c.system.settings.number("kernel.block_size")


@export()
def sim_block(c: Libc) -> Ptr:
    return allocator.allocate(c.system, c.process, "block", sim_block_size(c), zero=True).pointer


@export()
def malloc(c: Libc, size: Size) -> Ptr:
    kind = _kind_for(c, size) if c.system.block_size else "heap"
    return allocator.allocate(c.system, c.process, kind, size).pointer


@export()
def calloc(c: Libc, count: Size, size: Size) -> Ptr:
    kind = _kind_for(c, count * size) if c.system.block_size else "heap"
    return allocator.allocate(c.system, c.process, kind, count * size, GRAIN, True).pointer


@export("memalign")
def aligned_alloc(c: Libc, align: Size, size: Size) -> Ptr:
    if align & align - 1:
        raise CError(Errno.EINVAL)
    return allocator.allocate(c.system, c.process, "heap", size, max(align, GRAIN)).pointer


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


def duplicate(c: Libc, text: bytes) -> Ptr:
    block = malloc(c, len(text) + 1)
    c.memory.write(block, text + b"\0")
    return block


def _block(c: Libc, pointer: Ptr, verb: str) -> Allocation:
    block = c.system.table.owner(pointer)
    if block and block.freed is not None:
        problem = "double free: the block has been freed already"
        raise Fatal("free", problem if verb == "free" else f"{verb} of a freed block", pointer)
    if not block or block.kind not in ("heap", "block") or block.address != pointer & WORD:
        raise Fatal(
            "free", f"invalid {verb}: the pointer is not the start of a heap block", pointer
        )
    if block.process != c.process.number:
        raise Fatal("free", f"invalid {verb}: the block belongs to another process", pointer)
    return block


@export()
def free(c: Libc, pointer: Ptr) -> None:
    if pointer:
        allocator.free(c.system, _block(c, pointer, "free"))


@export()
def realloc(c: Libc, pointer: Ptr, size: Size) -> Ptr:
    if not pointer:
        return malloc(c, size)
    old = _block(c, pointer, "realloc")
    if allocator.resize_in_place(c.system, old, size):
        return old.pointer
    kept = min(size, old.size)
    for _, at, length in c.system.pieces(old.address, kept):
        c.system.escapes.held_in(at, length)  # may trap, so before anything changes
    new = malloc(c, size)
    c.memory.take_over(new, old.pointer, kept)
    allocator.free(c.system, old)
    return new


@export()
def reallocarray(c: Libc, pointer: Ptr, count: Size, size: Size) -> Ptr:
    return realloc(c, pointer, count * size)


@export()
def malloc_usable_size(c: Libc, pointer: Ptr) -> Size:
    return pointer and _block(c, pointer, "malloc_usable_size").size


def permission_of(bits: int) -> Access:
    """PROT_READ and SIM_READ are 1; PROT_WRITE and SIM_WRITE are 2."""
    return Access.WRITE if bits & 2 else Access(bits & 1)


@export("mmap64", fails_with=-1)
def mmap(c: Libc, hint: Ptr, size: Size, protection: Int, flags: Int) -> Ptr:
    if not size or flags & _MAP_FIXED or not flags & _MAP_ANONYMOUS:
        raise CError(Errno.ENODEV if size else Errno.EINVAL)
    mapping = allocator.allocate(c.system, c.process, "mapping", align_up(size, PAGE), zero=True)
    c.system.permit(c.process.number, mapping.address, mapping.end, permission_of(protection))
    return mapping.pointer


@export()
def munmap(c: Libc, start: Ptr, size: Size) -> Int:
    """Part of a mapping only loses its permissions; the frames go when all of it is unmapped."""
    mapping = c.system.table.owner(start)
    if not mapping or mapping.kind != "mapping" or mapping.freed is not None or not size:
        raise CError(Errno.EINVAL)
    if (
        mapping.process == c.process.number
        and start & WORD == mapping.address
        and align_up(size, PAGE) >= mapping.size
    ):
        allocator.free(c.system, mapping)
        return 0
    return mprotect(c, start, size, 0)


def change_protection(c: Libc, start: Ptr, size: int, protection: int) -> Syscall:
    """A region change stops the world (CARAT section 2.2)."""
    system, handle = c.system, c.system.table.handle(start)

    def change() -> int:
        block = system.table.owner(system.table.from_handle(handle))
        if block and (
            block.freed is not None or (block.is_swapped and not swap.swap_in(system, block))
        ):
            raise CError(Errno.ENOMEM)
        address = system.table.from_handle(handle) & WORD
        if not allocator.protect(
            system, c.process.number, address, address + size, permission_of(protection)
        ):
            raise CError(Errno.EACCES)
        return 0

    return Syscall(change)


@export()
def mprotect(c: Libc, start: Ptr, size: Size, protection: Int) -> Int:
    block = c.system.table.owner(start)
    if block and block.align < PAGE:  # whether it starts on a page depends on where it is
        c.system.provenance.observe(start, "mprotect tested its alignment")
    if ((start & WORD) - (block.address if block and not block.pin else 0)) % PAGE:
        raise CError(Errno.EINVAL)
    raise change_protection(c, start, align_up(size, PAGE), protection)
