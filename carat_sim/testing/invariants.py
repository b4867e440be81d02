"""What must hold between any two instructions, under every back end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from carat_sim.errors import UsageError
from carat_sim.ir.types import align_up
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.memory.virtual import VirtualSpace
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Denied
from carat_sim.runtime.allocations import KINDS
from carat_sim.simulator.simulator import Simulator

Problems = Iterator[str]


def _tiling(pieces: Iterable[tuple[int, int]], start: int, end: int) -> Problems:
    for low, high in (*sorted(pieces), (end, end)):
        if low != start:
            yield f"{min(low, start):#x} is {'lost' if low > start else 'used twice'}"
        start = high


def arenas_add_up(kernel: Kernel) -> Problems:
    """Each byte of an arena is in one block or one hole, and each block in an arena or in swap."""
    homeless = {each for each in kernel.table.all() if not each.is_swapped}
    for pool in kernel.allocator.pools():
        for arena in pool.spans():
            blocks = kernel.table.starting_in(*arena)
            homeless.difference_update(blocks)
            extents = map(kernel.allocator.extent, blocks)
            yield from _tiling([*extents, *pool.free.within(*arena)], *arena)
    yield from (f"{kernel.names.allocation(each)} is in no arena" for each in homeless)


def blocks_are_aligned(kernel: Kernel) -> Problems:
    for each in kernel.table.all():
        if not each.is_swapped and each.address % each.align:
            yield f"{kernel.names.allocation(each)} has lost its alignment of {each.align}"


def frames_are_conserved(kernel: Kernel) -> Problems:
    space, size = kernel.space, kernel.machine.memory.size
    if isinstance(space, VirtualSpace):
        used = space.frames_held()
    else:
        assert isinstance(space, FlatSpace)
        used = [arena for pool in kernel.allocator.pools() for arena in pool.spans()]
        images = (each for each in kernel.loader.images.values() if each.start)
        used += ((each.start, each.start + align_up(each.size, space.page)) for each in images)
    yield from _tiling([*used, *space.frames, *space.foreign], FIRST_ADDRESS, size)


def swap_adds_up(kernel: Kernel) -> Problems:
    if isinstance(kernel.space, FlatSpace):
        extents = (kernel.allocator.extent(each) for each in kernel.table.all() if each.is_swapped)
        if (held := sum(end - start for start, end in extents)) != kernel.space.swap_used:
            yield f"its blocks take {held} bytes, but {kernel.space.swap_used} are in use"


def pins_hold(kernel: Kernel) -> Problems:
    pinned = RangeMap(kernel.machine.state, kernel.table.raw.pinned)
    for each in kernel.table.all():
        if each.is_pinned and pinned.greatest(each.address, each.address + 1) != each.identity:
            yield f"{kernel.names.allocation(each)} is not where it was pinned"


def escapes_are_known(kernel: Kernel) -> Problems:
    """Each allocation's list and count of escapes agree with a scan of all memory."""
    memory = kernel.machine.memory
    found = defaultdict(list)
    for slot in kernel.escapes.overlapping(0, memory.size + memory.swap_size):
        if pointer := kernel.escapes.at(slot):
            found[pointer.target].append(slot)
    for each in kernel.table.all():
        slots = found[each.identity]
        if kernel.escapes.slots_to(each) != slots or each.escape_count != len(slots):
            yield f"{kernel.names.allocation(each)} has {len(slots)}, and the runtime disagrees"


def no_pointer_is_stale(kernel: Kernel) -> Problems:
    for each in kernel.moves.stale.values():
        yield f"move {each.move} left '{each.slot}' holding {each.value:#x}"


def _reached(kernel: Kernel, address: int, access: Access) -> int | None:
    try:
        return kernel.bus.consult(address, access)
    except Denied:
        return None


def back_end_agrees(kernel: Kernel) -> Problems:
    """At the edges of each block, it allows what the kernel has granted, and nothing else."""
    bus, granule = kernel.bus, kernel.bus.backend.granule
    bus.raw.page_fault = c.ffi.NULL
    is_lax = bus.backend.name == "none" or kernel.settings["carat.regions"] == "single"
    blocks = [each for each in kernel.table.all() if each.kind in KINDS and not each.is_swapped]
    edges = [at for each in blocks for at in (each.address, each.end - 1, each.end + PAGE)]
    for number, process in kernel.space.processes.items():
        bus.switch(number, core=bus.raw.core)
        typed = [pool for pool in kernel.allocator.pools() if pool.space]
        for address in (at for at in edges if not any(pool.arena_of(at) for pool in typed)):
            start = address & -granule
            reached = _reached(kernel, address, Access.READ)
            places = [at for _, at, _ in kernel.space.pieces(address, 1, number)]
            place = next((at for at in places if at < kernel.machine.memory.size), None)
            if process.regions.at(address) and reached != place:
                yield f"process {number} reaches {reached} by {address:#x}, and not {place}"
            most = Access.WRITE if is_lax else process.regions.greatest(start, start + granule)
            if most < Access.WRITE and _reached(kernel, address, Access(most + 1)) is not None:
                yield f"process {number} may {Access(most + 1).name.lower()} {address:#x}"


INVARIANTS = (
    blocks_are_aligned,
    pins_hold,
    arenas_add_up,
    frames_are_conserved,
    swap_adds_up,
    escapes_are_known,
    no_pointer_is_stale,
    back_end_agrees,
)


def check_invariants(simulator: Simulator) -> None:
    """Raises AssertionError, naming the first that is broken. It changes nothing."""
    if (move := simulator._kernel.moves.under_way) and not move.finished:
        raise UsageError("the invariants need not hold in the middle of a move; finish it first")
    before = simulator.snapshot()  # asking the back end would add to its counters
    try:
        for invariant in INVARIANTS:
            for problem in invariant(simulator._kernel):
                raise AssertionError(f"{invariant.__name__}: {problem}")
    finally:
        simulator.restore(before)
