"""Making, resizing, sharing and freeing allocations, with their frames and regions."""

from __future__ import annotations

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.pools import GRAIN, Pool, footprint, rules_of
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, SWAPPED, Access
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.protection.toast.backend import Toast
from carat_sim.runtime.allocations import Allocation

_CALLS_DEEP = 3  # the library's adapter, a function such as malloc, and `allocate` or `free`


def pool_of(system: System, allocation: Allocation) -> Pool:
    return system.processes[allocation.process].pools[allocation.kind]


def ensure_pool(process: Process, kind: str, space: int) -> None:
    process.pools.setdefault(
        kind, Pool(kind, process.number, process.pools["heap"].background, space)
    )


def extent(allocation: Allocation) -> tuple[int, int]:
    """The bytes that an allocation takes from its pool."""
    return allocation.address, allocation.address + footprint(allocation.kind, allocation.size)


def take_frames(system: System, start: int, end: int) -> None:
    """Frames are handed out zeroed, so that no process sees another's leavings."""
    system.frames.claim(start, end)
    system.escapes.clobber(start, max(0, min(end, system.memory.used) - start))
    system.memory.zero(start, end - start)
    system.memory.will_use(end)
    system.tally["pages_allocated"] += (end - start) // PAGE


def reserve(system: System, size: int, align: int, kind: str) -> int | None:
    """Fresh pages: frames, or under remapping just addresses."""
    if system.pager:
        return system.pager.reserve(size, align, commits=kind != "stack")
    if (start := system.frames.find(size, align)) is not None:
        take_frames(system, start, start + size)
    return start


def find_room(system: System, pool: Pool, length: int, align: int) -> tuple[int, bool]:
    """A free place in a pool, which grows if it must; and whether the place is freshly zeroed."""
    if (address := pool.free.find(length, align)) is not None:
        return address, False
    least, align = align_up(length, PAGE), max(align, PAGE)
    usual = max(least, rules_of(pool.kind).arena_size)
    if system.pager and pool.kind == "heap":
        usual = align_up(usual, system.pager.heap_unit)
    if block := system.block_size:
        if least > block:
            raise Fatal(
                "memory",
                f"{length} bytes of {pool.kind} will not fit in a block, and kernel.blocks=on "
                f"hands out only blocks of {block}. Try a tree array: see <tree_array.h>",
            )
        usual, least, align = block, block, max(align, block)
    for size in (usual, least):
        if (start := reserve(system, size, align, pool.kind)) is not None:
            add_arena(system, pool, start, start + size, [(start, start + size)])
            system.permit(pool.process, start, start + size, pool.background)
            return start, True
    raise Shortage(least, align)


def add_arena(
    system: System, pool: Pool, start: int, end: int, holes: list[tuple[int, int]]
) -> None:
    pool.paste(start, end, holes)
    system.ages[start] = pool.process, pool.kind
    _tell_owner(system, pool, start, end, pool.space)


def _tell_owner(system: System, pool: Pool, start: int, end: int, space: int) -> None:
    if pool.space and isinstance(system.bus.backend, Toast):
        system.bus.backend.claim(start, end, space)
        system.bus.invalidate()


def remove_pages(system: System, pool: Pool, start: int, end: int) -> list[tuple[int, int]]:
    """Take pages from a pool and free their frames. Returns the holes that were in them."""
    holes = pool.cut(start, end)
    system.ages.pop(start, None)
    if end in pool.arenas:
        system.ages.setdefault(end, (pool.process, pool.kind))
    system.permit(pool.process, start, end, Access.NONE)
    _tell_owner(system, pool, start, end, 0)
    if system.pager:
        system.pager.release(start, end, commits=pool.kind != "stack")
    else:
        system.frames.release(start, end)
    return holes


def allocate(
    system: System, process: Process, kind: str, size: int, align: int = GRAIN, zero: bool = False
) -> Allocation:
    """Raises `Shortage`, having changed nothing, if there is no room."""
    pool, length = process.pools[kind], footprint(kind, size)
    rules = pool.rules
    if align < rules.grain:
        align = rules.grain
    address, fresh = pool.free.take(length, align), False
    if address is None:
        address, fresh = find_room(system, pool, length, align)
        pool.free.claim(address, address + length)
    if zero and not fresh:
        system.forget(address, size, zero=True, process=process.number)
    if pool.background is not rules.permission:
        system.permit(process.number, address, address + size, rules.permission)
    allocation = system.table.add(kind, address, size, align, process.number)
    allocation.made = () if kind in ("global", "constant", "stack") else system.trace(_CALLS_DEEP)
    if "allocate" in system.events.wanted:
        _announce(system, "allocate", allocation)
    return allocation


def _announce(system: System, event: str, allocation: Allocation) -> None:
    details = {"type": allocation.kind, "address": allocation.address, "size": allocation.size}
    system.events.emit(event, allocation=allocation.identity, **details)


def vacate(system: System, allocation: Allocation) -> None:
    """Give up the place where an allocation is."""
    start = allocation.address
    end = start + footprint(allocation.kind, allocation.size)
    if start >= SWAPPED:
        system.swap.free.release(start, end)
        system.swap.used -= end - start
        system.swap.permissions.pop(allocation.identity, None)
        return
    pool = system.processes[allocation.process].pools[allocation.kind]
    pool.free.release(start, end, pool.arenas)
    system.permit(allocation.process, start, end, pool.background)
    for guest in allocation.shared_with:
        system.permit(guest, start, end, Access.NONE)


def release_if_idle(system: System, pool: Pool, address: int) -> None:
    """An arena made for one large block goes back at once. Small ones wait to be used again."""
    arena = pool.arena_of(address)
    usual = rules_of(pool.kind).arena_size
    usual = max(usual, system.pager.heap_unit) if system.pager and pool.kind == "heap" else usual
    if arena and arena[1] - arena[0] > usual and pool.free.is_free(*arena):
        remove_pages(system, pool, *arena)


def free(system: System, allocation: Allocation) -> None:
    if "free" in system.events.wanted:
        _announce(system, "free", allocation)
    system.forget(allocation.address, allocation.size, process=allocation.process)
    vacate(system, allocation)
    if allocation.pin or allocation.shared_with:
        _drop_aliases(system, allocation)
    by_owner = system.current and system.current.process.number == allocation.process
    system.table.remove(allocation, system.trace(_CALLS_DEEP) if by_owner else ())
    if allocation.size >= PAGE or not rules_of(allocation.kind).arena_size:
        release_if_idle(system, pool_of(system, allocation), allocation.address)


def _drop_aliases(system: System, allocation: Allocation) -> None:
    """End the translations to an allocation, and the copies of it."""
    shifts = system.processes[allocation.process].shifts
    for start, end, shift in shifts.runs() if shifts.count else ():
        if allocation.address <= start + shift < allocation.end:
            shifts.set(start, end, 0)
            system.bus.backend.permit(allocation.process, start, end, Access.READ, 0)
            system.bus.invalidate()
    if system.pager and allocation.shared_with:
        system.pager.forget_copies(allocation.address & -PAGE, allocation.end)


def resize_in_place(system: System, allocation: Allocation, size: int) -> bool:
    """Grow or shrink a heap block within its footprint.

    It never takes a free neighbour: whether there is one depends on past moves, and a program can
    tell whether realloc gave it a new block.
    """
    if footprint("heap", size) != footprint("heap", allocation.size) or allocation.is_swapped:
        return False
    if allocation.shared_with or allocation.kind != "heap":
        return False
    start, end = extent(allocation)
    system.forget(start + size, end - start - size)
    system.permit(allocation.process, start, start + size, Access.WRITE)
    system.permit(allocation.process, start + size, end, pool_of(system, allocation).background)
    allocation.size = size
    return True


def trim(system: System) -> None:
    """Take back every page that holds no block."""
    for process in system.processes.values():
        for pool in process.pools.values():
            for start, end in (
                pool.idle_pages(system.block_size or PAGE) if pool.free.largest >= PAGE else ()
            ):
                remove_pages(system, pool, start, end)


def protect(system: System, process: int, start: int, end: int, permission: Access) -> bool:
    """Change a process's permission for its own memory, if all of [start, end) is its own."""
    changes, at = [], start
    if (view := system.table.containing(start)) and any(
        shift for _, _, shift in system.processes[process].shifts.within(view.address, view.end)
    ):
        return False  # a mapping with translations stays read-only
    while at < end:
        for pool in system.processes[process].pools.values():
            if (arena := pool.arena_of(at)) and permission <= rules_of(pool.kind).permission:
                changes.append((pool, at, min(end, arena[1])))
                at = arena[1]
                break
        else:
            return False
    for pool, low, high in changes:
        spans = [(low, high)]
        if pool.background == Access.NONE:  # the bytes between blocks stay out of reach
            blocks = [system.table.containing(low), *system.table.starting_in(low, high)]
            spans = [(max(low, each.address), min(high, each.end)) for each in blocks if each]
        for span in spans:
            system.permit(process, *span, permission)
    system.events.emit(
        "protect", process=process, start=start, end=end, permission=permission.label
    )
    return True


def share(
    system: System,
    allocation: Allocation,
    guest: int,
    permission: Access,
    offset: int = 0,
    size: int | None = None,
) -> None:
    """Give another process a permission for an allocation, or part of one. Constants stay so."""
    if guest not in allocation.shared_with:
        allocation.shared_with += (guest,)
    start, most = allocation.address + offset, rules_of(allocation.kind).permission
    system.permit(
        guest, start, allocation.end if size is None else start + size, min(permission, most)
    )
