"""Protection domains inside one program, and segment translation (Mondrian sections 3.1, 3.8, 5).

A domain is a process that shares its host's code and globals, but has its own regions and heap. It
runs only when called through one of its gates, on a stack of its own.
"""

from __future__ import annotations

from carat_sim.kernel.memory import allocator
from carat_sim.kernel.process import loader
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import Access
from carat_sim.runtime.allocations import Allocation

# A table entry covers 64 bytes and can hold only two seams.
SHORTEST_TRANSLATION = 64


def create_domain(system: System, host: Process, make_library: loader.LibraryMaker) -> Process:
    """It can read the program's constants, and nothing else until something is exported to it."""
    domain = loader.new_process(system, host.image, make_library)
    domain.host, domain.globals = host.host or host.number, host.globals
    for allocation in host.globals.values():
        if allocation.kind == "constant":
            allocator.share(system, allocation, domain.number, Access.READ)
    return domain


def translate(
    system: System, view: Allocation, start: int, source: Allocation, origin: int, size: int
) -> bool:
    """Make bytes of a mapping stand for bytes of another allocation, read-only and uncopied."""
    process = system.processes[view.process]
    taken = (
        *process.shifts.within(start, start + size),
        *process.shifts.within(origin, origin + size),
    )
    if not system.bus.backend.translates_segments or any(shift for _, _, shift in taken):
        return False
    if size < SHORTEST_TRANSLATION or view.kind != "mapping" or view is source:
        return False
    if any(
        permission < Access.READ
        for _, _, permission in process.regions.within(origin, origin + size)
    ):
        return False
    if not any(shift for _, _, shift in process.shifts.within(view.address, view.end)):
        system.permit(process.number, view.address, view.end, Access.READ)
    process.shifts.set(start, start + size, origin - start)
    system.bus.backend.permit(process.number, start, start + size, Access.READ, origin - start)
    system.bus.invalidate()
    return True
