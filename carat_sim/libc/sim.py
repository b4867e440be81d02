"""<carat_sim.h>: requests to the kernel. Passing these a pointer does not pin it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, PTR
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves import compaction, swap
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.moves.remapper import begin_move
from carat_sim.kernel.process import loader
from carat_sim.kernel.process.process import Call
from carat_sim.libc import heap
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.traps import Blocked, Postponed, Shortage, Syscall
from carat_sim.runtime.allocations import Allocation

_ENTRY = Signature(I32, (PTR,))


def own_block(c: Libc, pointer: Ptr, or_shared: bool = True) -> Allocation:
    block = c.system.table.owner(pointer)
    users = (block.process, *block.shared_with * or_shared) if block and block.freed is None else ()
    if not block or c.process.number not in users:
        raise CError(Errno.EINVAL)
    return block


def request(action: Callable[[], object]) -> Syscall:
    """The call returns 0 if the action's result is true."""

    def carry_out() -> int:
        if not action():
            raise CError(Errno.EBUSY)
        return 0

    return Syscall(carry_out)


def _await(c: Libc, mover: Mover | None) -> int:
    """The kernel's main loop makes the move, so that a debugger can step through it."""
    if mover is None:
        raise CError(Errno.EBUSY)
    c.system.mover = c.system.thread.progress = mover
    raise Postponed


def _outcome(c: Libc) -> int:
    mover, c.system.thread.progress = c.system.thread.progress, None
    if mover.veto:
        raise CError(Errno.EBUSY)
    return 0


@export()
def sim_move(c: Libc, pointer: Ptr) -> Int:
    if c.system.thread.progress:
        return _outcome(c)
    block = own_block(c, pointer)
    if block.is_swapped:
        raise request(lambda: swap.swap_in(c.system, block))
    address = pointer & WORD if block.address <= pointer & WORD < block.end else block.address
    return _await(c, begin_move(c.system, Request(c.services.move_unit, address, "sim_move")))


@export()
def sim_swap_out(c: Libc, pointer: Ptr) -> Int:
    if c.system.thread.progress:
        return _outcome(c)
    block = own_block(c, pointer)
    return 0 if block.is_swapped else _await(c, swap.swap_out(c.system, block))


@export()
def sim_compact(c: Libc) -> None:
    raise request(lambda: compaction.compact(c.system))


@export()
def sim_protect(c: Libc, start: Ptr, size: Size, permission: Int) -> Int:
    block = own_block(c, start, or_shared=False)
    if not 0 <= permission <= 3 or not block.address <= start & WORD <= block.end - size:
        raise CError(Errno.EINVAL)
    raise heap.change_protection(c, start, size, permission)


def share_block(
    c: Libc,
    block: Allocation,
    process: int,
    permission: Access,
    offset: int = 0,
    size: int | None = None,
) -> bool:
    if block.is_swapped and not swap.swap_in(c.system, block):
        return False
    if c.system.pager and c.system.pager.has_copies(block.address, block.end):
        return False
    allocator.share(c.system, block, process, permission, offset, size)
    return True


@export()
def sim_spawn(c: Libc, entry: Ptr, argument: Ptr, permission: Int) -> Int:
    system, handle = c.system, c.system.table.handle(argument)
    block = own_block(c, argument, or_shared=False) if permission else None

    def spawn() -> int:
        try:
            thread = loader.start_process(system, c.process.image.code, partial(Libc, c.services))
        except Shortage:
            raise CError(Errno.ENOMEM) from None
        thread.agenda.append(Call(entry, _ENTRY, (handle,)))
        if block:
            share_block(c, block, thread.process.number, heap.permission_of(permission))
        return thread.process.number

    raise Syscall(spawn)


@export()
def sim_wait(c: Libc, number: Int) -> Int:
    if number not in c.system.processes:
        raise CError(Errno.ESRCH)
    if (status := c.system.processes[number].status) is None:
        raise Blocked(("process", number), f"process {number} to end")
    return status


@export()
def sim_share(c: Libc, pointer: Ptr, number: Int, permission: Int) -> Int:
    block = own_block(c, pointer, or_shared=False)
    if number not in c.system.processes or number == c.process.number:
        raise CError(Errno.ESRCH)
    raise request(lambda: share_block(c, block, number, heap.permission_of(permission)))


@export()
def sim_shared_block(c: Libc, name: Ptr, size: Size) -> Ptr:
    key, blocks = c.memory.string(name), c.services.named_blocks
    if key not in blocks or blocks[key].freed is not None:
        blocks[key] = allocator.allocate(c.system, c.process, "heap", size, zero=True)
        blocks[key].shared_with = (c.process.number,)  # so that it outlives this process
    block = blocks[key]
    if size > block.size:
        raise CError(Errno.EINVAL)
    raise Syscall(
        lambda: block.pointer if share_block(c, block, c.process.number, Access.WRITE) else 0
    )
