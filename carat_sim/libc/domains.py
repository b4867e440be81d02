"""<carat_sim.h>: domains and gates, translation, copy-on-write and the accelerator."""

from __future__ import annotations

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, PTR, align_up
from carat_sim.kernel.memory import mappings
from carat_sim.kernel.memory.paged import PagedSpace
from carat_sim.kernel.process import domains
from carat_sim.kernel.process.process import Call, Process
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.libc.sim import own_block, request, share_block
from carat_sim.machine.pointers import Access
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Blocked, Shortage, Syscall
from carat_sim.runtime.allocations import Allocation

_ENTRY = Signature(I32, (PTR,))


def _own_range(c: Libc, pointer: Ptr, size: int) -> tuple[Allocation, int]:
    block = own_block(c, pointer, or_shared=False)
    if not 0 <= (offset := pointer.address - block.address) <= block.size - size:
        raise CError(Errno.EINVAL)
    return block, offset


def _other(c: Libc, number: int) -> Process:
    process = c.kernel.scheduler.processes.get(number)
    if not process or process is c.process or process.status is not None:
        raise CError(Errno.ESRCH)
    return process


@export()
def sim_domain(c: Libc) -> Int:
    def create() -> int:
        for constant in [each for each in c.process.globals.values() if each.kind == "constant"]:
            c.kernel.moves.bring_back(constant)
        parts = c.kernel.loader, c.kernel.allocator
        return domains.create_domain(*parts, c.process, c.services.new_library).number

    raise Syscall(create)


@export()
def sim_export(c: Libc, pointer: Ptr, size: Size, domain: Int, permission: Int) -> Int:
    block, offset = _own_range(c, pointer, size)
    guest = _other(c, domain)
    level = mappings.permission_of(permission)
    raise request(lambda: share_block(c, block, guest.number, level, offset, size))


@export()
def sim_gate(c: Libc, domain: Int, entry: Ptr) -> Int:
    target = c.process if domain == c.process.number else _other(c, domain)
    if target is not c.process and target.host != c.process.number:
        raise CError(Errno.EPERM)
    c.services.gates.append((target.number, entry.address))
    return len(c.services.gates)


def _run_apart(c: Libc, process: Process, entry: int, argument: Ptr, accelerator: bool) -> int:
    """Run a function on a thread of its own, wait for it, and return its result."""
    finished, caller = c.kernel.scheduler.finished, c.thread
    if caller.progress in finished:
        result = finished.pop(caller.progress).result
        caller.progress = None
        return pointer_of(result).address
    call = Call(entry, _ENTRY, (c.table.handle(argument),))

    def start() -> int:
        try:
            thread = c.kernel.loader.start_thread(process, [call])
        except Shortage:
            raise CError(Errno.ENOMEM) from None
        thread.context.raw.on_accelerator = accelerator
        thread.is_called, caller.progress = True, thread.number
        raise Blocked(("thread", thread.number), f"its call on thread {thread.number} to return")

    raise Syscall(start)


@export()
def sim_call(c: Libc, gate: Int, argument: Ptr) -> Int:
    if not 0 < gate <= len(c.services.gates):
        raise CError(Errno.EINVAL)
    number, entry = c.services.gates[gate - 1]
    target = c.kernel.scheduler.processes[number]
    if target.status is not None and c.thread.progress is None:
        raise CError(Errno.ESRCH)
    return _run_apart(c, target, entry, argument, accelerator=False)


@export()
def sim_accelerate(c: Libc, entry: Ptr, argument: Ptr) -> Int:
    return _run_apart(c, c.process, entry.address, argument, accelerator=True)


@export()
def sim_translate(c: Libc, view: Ptr, source: Ptr, size: Size) -> Int:
    (window, at), (block, offset) = _own_range(c, view, size), _own_range(c, source, size)
    if not c.kernel.bus.backend.translates_segments:
        raise CError(Errno.ENODEV)
    for pointer in (view, source):  # the table holds the distance between them
        c.table.observe(pointer, "a translation depends on its address")
    raise request(
        lambda: domains.translate(
            c.kernel.space, window, window.address + at, block, block.address + offset, size
        )
    )


@export()
def sim_share_copy(c: Libc, pointer: Ptr, number: Int) -> Int:
    block = own_block(c, pointer, or_shared=False)
    guest = _other(c, number)
    if not isinstance(space := c.kernel.space, PagedSpace):
        raise CError(Errno.ENODEV)
    first, table = block.address & -c.machine.page, c.table
    neighbours = (
        table.at_or_below(first),
        *table.starting_in(first, -(-block.end & -c.machine.page)),
    )
    if any(each and each.end > first and each.shared_with for each in neighbours):
        raise CError(Errno.EBUSY)  # a page is either shared or copied
    if space.has_copies(block):
        raise CError(Errno.EBUSY)
    for page in range(first, block.end, c.machine.page):
        space.bring_in(page, block.process)
    space.lend(block.process, guest.number, first, align_up(block.end, c.machine.page))
    c.kernel.allocator.share(block, guest.number, Access.WRITE)
    return 0
