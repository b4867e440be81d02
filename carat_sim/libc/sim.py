"""<carat_sim.h>: requests to the kernel. Passing these a pointer does not pin it."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, PTR
from carat_sim.kernel.checker import leaks
from carat_sim.kernel.memory import mappings, sys_pages
from carat_sim.kernel.moves.collection import Collection
from carat_sim.kernel.moves.phases import PhasedMove, Request
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Blocked, Postponed, Shortage, Syscall
from carat_sim.runtime.allocations import Allocation

_ENTRY = Signature(I32, (PTR,))


def own_block(c: Libc, pointer: Ptr, or_shared: bool = True) -> Allocation:
    block = c.table.owner(pointer)
    if not block or block.is_freed:
        raise CError(Errno.EINVAL)
    is_guest = or_shared and c.process.number in block.shared_with
    if not is_guest and not c.kernel.allocator.holds(c.process.number, block):
        raise CError(Errno.EINVAL)
    return block


def request(action: Callable[[], object]) -> Syscall:
    """The call returns 0 if the action's result is true."""

    def carry_out() -> int:
        if not action():
            raise CError(Errno.EBUSY)
        return 0

    return Syscall(carry_out)


def _await(c: Libc, mover: PhasedMove | None) -> int:
    """The kernel's main loop makes the move, so that a debugger can step through it."""
    if mover is None:
        raise CError(Errno.EBUSY)
    c.kernel.moves.under_way = c.thread.progress = mover
    raise Postponed


def _outcome(c: Libc) -> int:
    mover, c.thread.progress = c.thread.progress, None
    if mover.veto:
        raise CError(Errno.EBUSY)
    return 0


@export()
def sim_move(c: Libc, pointer: Ptr) -> Int:
    if c.thread.progress:
        return _outcome(c)
    block = own_block(c, pointer)
    if block.is_swapped:
        raise request(lambda: c.kernel.moves.bring_back(block))
    address = pointer.address if block.address <= pointer.address < block.end else block.address
    return _await(
        c,
        c.kernel.moves.begin(
            Request(c.services.move_unit, address, "sim_move", process=c.process.number)
        ),
    )


@export()
def sim_swap_out(c: Libc, pointer: Ptr) -> Int:
    if c.thread.progress:
        return _outcome(c)
    block = own_block(c, pointer)
    return 0 if block.is_swapped else _await(c, c.kernel.moves.swap_out(block, c.process.number))


@export()
def sim_compact(c: Libc) -> None:
    raise request(c.kernel.moves.compact)


@export()
def sim_collect(c: Libc) -> Size:
    kernel, process = c.kernel, c.process

    def collect() -> int:
        library = process.library.own_memory.raw
        roots = leaks.roots_outside_memory(kernel.scheduler, process)
        return Collection(kernel.moves, process.number).run(roots, (library.at, library.size))

    raise Syscall(collect)


@export()
def sim_protect(c: Libc, start: Ptr, size: Size, permission: Int) -> Int:
    block = own_block(c, start, or_shared=False)
    if not 0 <= permission <= 3 or not block.address <= start.address <= block.end - size:
        raise CError(Errno.EINVAL)
    raise sys_pages.change_protection(c.task, start, size, permission)


def share_block(
    c: Libc,
    block: Allocation,
    process: int,
    permission: Access,
    offset: int = 0,
    size: int | None = None,
) -> bool:
    if (
        block.has_holders
        or c.kernel.space.has_copies(block)
        or not c.kernel.moves.bring_back(block)
    ):
        return False
    c.kernel.allocator.share(block, process, permission, offset, size)
    return True


@export()
def sim_spawn(c: Libc, entry: Ptr, argument: Ptr, permission: Int) -> Int:
    handle = c.table.handle(argument)
    block = own_block(c, argument, or_shared=False) if permission else None

    def spawn() -> int:
        try:
            thread = c.kernel.loader.start_process(c.process.image.code, c.services.new_library)
        except Shortage:
            raise CError(Errno.ENOMEM) from None
        thread.agenda.append(Call(entry.address, _ENTRY, (handle,)))
        if block:
            share_block(c, block, thread.process.number, mappings.permission_of(permission))
        return thread.process.number

    raise Syscall(spawn)


@export()
def sim_wait(c: Libc, number: Int) -> Int:
    if number not in c.kernel.scheduler.processes:
        raise CError(Errno.ESRCH)
    if (status := c.kernel.scheduler.processes[number].status) is None:
        raise Blocked(("process", number), f"process {number} to end")
    return status


@export()
def sim_share(c: Libc, pointer: Ptr, number: Int, permission: Int) -> Int:
    block = own_block(c, pointer, or_shared=False)
    if number not in c.kernel.scheduler.processes or number == c.process.number:
        raise CError(Errno.ESRCH)
    raise request(lambda: share_block(c, block, number, mappings.permission_of(permission)))


@export()
def sim_phase(c: Libc, name: Ptr) -> None:
    c.kernel.machine.events.emit("phase", name=c.memory.string(name).decode(errors="replace"))


@export()
def sim_shared_block(c: Libc, name: Ptr, size: Size) -> Ptr:
    key = c.memory.string(name)
    blocks = c.services.named_blocks
    if key not in blocks or blocks[key].is_freed:
        blocks[key] = c.allocate("heap", size, zero=True)
        blocks[key].share_with(c.process.number)  # so that it outlives this process
    block = blocks[key]
    if size > block.size:
        raise CError(Errno.EINVAL)
    raise Syscall(
        lambda: block.pointer if share_block(c, block, c.process.number, Access.WRITE) else 0
    )
