"""Protection domains inside one program, and segment translation (Mondrian sections 3.1, 3.8, 5).

A domain is a process that shares its host's code and globals, but has its own regions and heap. It
runs only when called through one of its gates, on a stack of its own.
"""

from __future__ import annotations

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.kernel.process.loader import LibraryMaker, Loader
from carat_sim.kernel.process.process import Process
from carat_sim.machine.pointers import Access
from carat_sim.runtime.allocations import Allocation

# A table entry covers 64 bytes and can hold only two seams.
SHORTEST_TRANSLATION = 64


def create_domain(
    loader: Loader, allocator: Allocator, host: Process, make_library: LibraryMaker
) -> Process:
    """It can read the program's constants, and nothing else until something is exported to it."""
    domain = loader.new_process(host.image, make_library)
    domain.host = host.host or host.number
    domain.globals, domain.symbols = host.globals, host.symbols
    for allocation in host.globals.values():
        if allocation.kind == "constant":
            allocator.share(allocation, domain.number, Access.READ)
    return domain


def translate(
    space: AddressSpace, view: Allocation, start: int, source: Allocation, origin: int, size: int
) -> bool:
    """Make bytes of a mapping stand for bytes of another allocation, read-only and uncopied."""
    memory, backend = space.processes[view.process], space.bus.backend
    is_taken = any(memory.translations.greatest(at, at + size) for at in (start, origin))
    if not backend.translates_segments or is_taken:
        return False
    if size < SHORTEST_TRANSLATION or view.kind != "mapping" or view == source:
        return False
    if any(level < Access.READ for _, _, level in memory.regions.within(origin, origin + size)):
        return False
    if not memory.translations.greatest(view.address, view.end):
        space.permit(view.process, view.address, view.end, Access.READ)
    memory.translations.set(start, start + size, origin - start)
    backend.permit(view.process, start, start + size, Access.READ, origin - start)
    space.bus.invalidate()
    return True
