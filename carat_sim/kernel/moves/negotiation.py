"""Negotiating a move (CARAT section 4.3): what must move, where to, or why it cannot."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.memory.pools import Pool
from carat_sim.kernel.moves import move_seams
from carat_sim.kernel.moves.phases import Request
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import GRAIN, WORD
from carat_sim.machine.traps import Shortage
from carat_sim.runtime.allocations import Allocation


@dataclass
class Agreement:
    """The allocations that start in [start, end) are to go to `target`."""

    pool: Pool
    start: int
    end: int
    straddlers: list[Allocation]  # those that made the range grow
    target: int = 0
    count: int = 0  # of allocations
    is_shared: bool = False  # any of them


class Veto(Exception):
    def __init__(self, reason: str, pinned: Allocation | None = None) -> None:
        self.reason = reason
        self.pinned = pinned


def negotiate(allocator: Allocator, space: FlatSpace, request: Request) -> Agreement:
    """Raises `Veto`, having changed nothing, if the move cannot be made."""
    agreed = _pages(allocator, request) if request.unit == "page" else _block(allocator, request)
    survey = space.machine.call(c.survey, agreed.start, agreed.end)
    if survey.first_pinned:
        raise Veto("is pinned", allocator.table[survey.first_pinned])
    agreed.count, agreed.is_shared = survey.count, survey.is_shared
    if request.target is None:
        agreed.target = _target(allocator, space, request, agreed, survey.align)
    else:
        agreed.target = request.target
    return agreed


def _block(allocator: Allocator, request: Request) -> Agreement:
    allocation = allocator.table.containing(request.address)
    if allocation is None:
        raise Veto(f"no allocation is at {request.address:#x}")
    return Agreement(allocator.pool_of(allocation), *allocator.extent(allocation), [])


def _pages(allocator: Allocator, request: Request) -> Agreement:
    """An allocation moves whole, so the range grows until none straddles either edge."""
    pools = allocator.pools() if 0 <= request.address <= WORD else ()
    pool = next((each for each in pools if each.arena_of(request.address)), None)
    if pool is None:
        raise Veto(f"no movable page is at {request.address:#x}")
    start = request.address & -allocator.space.page
    end = request.end or start + allocator.space.page
    if allocator.settings["kernel.negotiator"] and request.target is None:
        arena = pool.arena_of(start) or (start, end)
        if not (pages := move_seams.ask_negotiator(allocator, request.address, arena)):
            raise Veto("the negotiator refused")
        start, end = pages
    if allocator.block_size:
        start, end = pool.arena_of(start) or (start, end)
    straddlers = []
    while below := _straddler(allocator, start):
        straddlers.append(below)
        start = below.address & -allocator.space.page
    while above := _straddler(allocator, end):
        straddlers.append(above)
        end = align_up(allocator.extent(above)[1], allocator.space.page)
    return Agreement(pool, start, end, list(dict.fromkeys(straddlers)))


def _straddler(allocator: Allocator, edge: int) -> Allocation | None:
    allocation = allocator.table.at_or_below(edge - 1)
    return allocation if allocation and allocator.extent(allocation)[1] > edge else None


def _target(
    allocator: Allocator, space: FlatSpace, request: Request, agreed: Agreement, align: int
) -> int:
    size = agreed.end - agreed.start
    if request.cause == "swap-out":
        if (target := space.swap.find(size, GRAIN)) is None:
            raise Veto("the swap area is full")
        return target
    if request.unit == "page":
        align = max(align, allocator.space.page, allocator.block_size)
        target = space.frames.find(size, align, agreed.start % align)
    else:
        try:
            target = allocator.find_room(agreed.pool, size, align)
        except Shortage:
            target = None
    if target is None:
        raise Veto(f"there is no room: no free range holds {size} bytes")
    return target
