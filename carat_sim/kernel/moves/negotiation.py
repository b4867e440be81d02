"""Negotiating a move (CARAT section 4.3): what must move, where to, or why it cannot."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.pools import GRAIN, Pool
from carat_sim.kernel.moves import move_seams
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, page_of
from carat_sim.machine.traps import Shortage
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class Request:
    """`unit` is page or allocation. `cause` says who asked, and swap-out also says where to."""

    unit: str
    address: int
    cause: str
    target: int | None = None  # if the kernel has a place in mind
    end: int | None = None  # if it wants more than one page


@dataclass
class Agreement:
    pool: Pool
    start: int
    end: int
    allocations: list[Allocation]
    straddlers: list[Allocation]  # those that made the range grow
    target: int = 0


class Veto(Exception):
    def __init__(self, reason: str, pinned: Allocation | None = None) -> None:
        self.reason = reason
        self.pinned = pinned


def negotiate(system: System, request: Request) -> Agreement:
    """Raises `Veto`, having changed nothing, if the move cannot be made."""
    agreed = _pages(system, request) if request.unit == "page" else _block(system, request)
    for allocation in agreed.allocations:
        if allocation.pin:
            raise Veto("is pinned", allocation)
    agreed.target = _target(system, request, agreed) if request.target is None else request.target
    return agreed


def _block(system: System, request: Request) -> Agreement:
    allocation = system.table.containing(request.address)
    if allocation is None:
        raise Veto(f"no allocation is at {request.address:#x}")
    pool = allocator.pool_of(system, allocation)
    return Agreement(pool, *allocator.extent(allocation), [allocation], [])


def _pages(system: System, request: Request) -> Agreement:
    """An allocation moves whole, so the range grows until none straddles either edge."""
    pools = (pool for process in system.processes.values() for pool in process.pools.values())
    pool = next((each for each in pools if each.arena_of(request.address)), None)
    if pool is None:
        raise Veto(f"no movable page is at {request.address:#x}")
    start = page_of(request.address)
    end = request.end or start + PAGE
    if system.settings["kernel.negotiator"] and request.target is None:
        arena = pool.arena_of(start) or (start, end)
        blocks = [(*allocator.extent(a), bool(a.pin)) for a in system.table.starting_in(*arena)]
        if not (pages := move_seams.negotiated(system, request.address, arena, blocks)):
            raise Veto("the negotiator refused")
        start, end = pages
    if system.block_size:
        start, end = pool.arena_of(start) or (start, end)
    straddlers = []
    while below := _straddler(system, start):
        straddlers.append(below)
        start = page_of(below.address)
    while above := _straddler(system, end):
        straddlers.append(above)
        end = align_up(allocator.extent(above)[1], PAGE)
    inside = list(system.table.starting_in(start, end))
    return Agreement(pool, start, end, inside, list(dict.fromkeys(straddlers)))


def _straddler(system: System, edge: int) -> Allocation | None:
    allocation = system.table.at_or_below(edge - 1)
    return allocation if allocation and allocator.extent(allocation)[1] > edge else None


def _target(system: System, request: Request, agreed: Agreement) -> int:
    size = agreed.end - agreed.start
    align = max((each.align for each in agreed.allocations), default=PAGE)
    if request.cause == "swap-out":
        if (target := system.swap.free.find(size, GRAIN)) is None:
            raise Veto("the swap area is full")
        return target
    if request.unit == "page":
        align = max(align, PAGE, system.block_size)
        target = system.frames.find(size, align, agreed.start % align)
    else:
        try:
            target = allocator.find_room(system, agreed.pool, size, align)[0]
        except Shortage:
            target = None
    if target is None:
        raise Veto(f"there is no room: no free range holds {size} bytes")
    return target
