"""The small cases that the book works by hand. The simulator's own mechanisms do the working."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.backends import Access, Denied
from carat_sim.hardware.bus import Bus
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.replacement import POLICIES, Optimal
from carat_sim.machine.pointers import PAGE, VIRTUAL_START
from carat_sim.simulator.setup import boot
from publishing.listings import code, table

Mapped = tuple[int, int, str, int]  # start, end, permission, and the physical start
_ACCESSES = {"none": Access.NONE, "read": Access.READ, "write": Access.WRITE}


def machine(
    backend: str, ranges: Sequence[Mapped] = (), memory: str = "1M", **settings: Any
) -> Bus:
    """With no program, and only these ranges mapped. `a__b=1` is the setting `a.b`."""
    named = {key.replace("__", "."): value for key, value in settings.items()}
    bus = boot(
        Config(backend=backend, memory=memory, settings=named), Host(b"", None, None)
    ).kernel.bus
    bus.switch(1)
    for start, end, permission, physical in ranges:
        bus.backend.permit(1, start, end, _ACCESSES[permission], physical - start)
    return bus


def reached(bus: Bus, address: int, access: str = "read") -> int | None:
    """The physical address, or None if the access is refused."""
    try:
        return address + bus.backend.check(address, 1, _ACCESSES[access], 0).shift
    except Denied:
        return None


def outcome(bus: Bus, address: int, access: str = "read") -> str:
    physical = reached(bus, address, access)
    return "a fault" if physical is None else code(physical)


def split(address: int, **widths: int) -> str:
    """An address's fields, from the highest."""
    columns, low = [], sum(widths.values())
    for name, width in widths.items():
        low -= width
        field = address >> low & (1 << width) - 1
        columns.append((name.replace("_", " "), width, f"`{field:0{width}b}`", field))
    names, *rows = zip(*columns, strict=True)
    labels = "Bits", "In binary", "In decimal"
    return table(["", *names], ([label, *row] for label, row in zip(labels, rows, strict=True)))


def placements(fit: str, holes: Sequence[tuple[int, int]], sizes: Sequence[int]) -> str:
    free = Extents(machine("none").machine.state)
    for hole in holes:
        free.release(*hole)
    rows = []
    for size in sizes:
        if (place := free.fit(fit, size, 1)) is not None:
            free.claim(place, place + size)
        left = ", ".join(f"{end - start} at {start}" for start, end in free)
        rows.append((size, "nowhere" if place is None else place, left))
    return table(("request", "goes at", "holes afterwards"), rows)


def tlb_outcomes(entries: int, pages: Sequence[int]) -> list[str]:
    """In a TLB that is fully associative, and evicts the least recently used."""
    start = VIRTUAL_START
    mapped = [(start, start + (max(pages) + 1) * PAGE, "read", 0)]
    bus = machine("paging", mapped, paging__tlb_entries=entries, paging__tlb_ways=entries)
    outcomes = []
    for page in pages:
        before = bus.counters().get("tlb_misses", 0)
        reached(bus, start + page * PAGE)
        outcomes.append("miss" if bus.counters()["tlb_misses"] > before else "hit")
    return outcomes


def evictions(name: str, frames: int, pages: Sequence[int]) -> list[tuple[int, str, str]]:
    """For each use: the page, what happened, and the pages that are then in memory."""
    now = 0

    def next_use(page: int) -> int:
        return [*pages, page].index(page, now + 1) if now + 1 < len(pages) else len(pages)

    policy = Optimal(next_use) if name == "opt" else POLICIES[name](Random(0))
    resident, rows = set[int](), []
    for now, page in enumerate(pages):  # noqa: B007 - `next_use` reads it
        what = "hit" if page in resident else "fault"
        if page not in resident:
            if len(resident) == frames:
                resident.remove(victim := policy.victim(frozenset()))
                policy.removed(victim)
                what = f"fault, evict {victim}"
            resident.add(page)
            policy.loaded(page)
        policy.used(page)
        rows.append((page, what, " ".join(map(str, sorted(resident)))))
    return rows


def faults(name: str, frames: int, pages: Sequence[int]) -> int:
    return sum(what != "hit" for _, what, _ in evictions(name, frames, pages))
