"""One or two levels of TLB in front of a page walker. Entries are tagged with their domain."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from carat_sim.machine.lines import EMPTY, PAGE_LINES, FirstCache, Line
from carat_sim.machine.pointers import PAGE, VIRTUAL_START, WORD, Access
from carat_sim.protection.backend import Answer, Hardware, Table
from carat_sim.protection.caches import Cache
from carat_sim.protection.paging.mmu import Walker, require
from carat_sim.protection.paging.page_table import PageTable


class Tlbs:
    def __init__(
        self,
        hardware: Hardware,
        prefix: str,
        settings: tuple[str, ...],
        walker: Walker,
        first_cache: FirstCache,
        largest: int = PAGE,
        changed: Callable[[int], None] | None = None,
    ) -> None:
        """`first_cache` mirrors the first level, by page, while this unit is the one in use."""
        self.walker = walker
        self.lookups = self._misses = self._walks = 0
        self._names = (f"{prefix}tlb", f"{prefix}tlb2")[: len(settings)]
        self._levels: list[Cache[Line]] = [
            Cache(hardware.settings, setting, hardware.random(name), None if level else changed)
            for level, (setting, name) in enumerate(zip(settings, self._names, strict=True))
        ]
        self.first, self._second = self._levels[0], self._levels[1] if settings[1:] else None
        self._mirror, self._sizes = first_cache, sorted({PAGE, largest})
        self._period = prod(cache.sets for cache in self._levels)

    def _spaces(self, domain: int) -> list[tuple[int, int]]:
        """Each page size, and what its keys add to a page number. That leaves the set the same."""
        small = -VIRTUAL_START // PAGE // self._period  # so that the usual keys are short
        apart = (WORD + 1) // PAGE
        return [
            (size, (small + apart * (2 * (domain - 1) + (size > PAGE))) * self._period)
            for size in self._sizes
        ]

    def switch(self, domain: int, table: PageTable) -> None:
        self._domain, self._table, self._origins = domain, table, self._spaces(domain)

    def translate(self, address: int, size: int, access: Access) -> Answer:
        self.lookups += 1
        for page, origin in self._origins:
            if line := self.first.get(origin + address // page):
                break
        else:
            self._misses += 1
            for page, origin in self._origins:
                if self._second and (line := self._second.get(origin + address // page)):
                    break
            else:
                line = self._walk(address, size, access)
            if victim := self.first.put(line.key, line):
                self._withdraw(victim)
        self._mirror.lines[address // PAGE % PAGE_LINES] = line
        if line.last_store < line.first:
            require(line.permission, address, size, access)
        return line.answer

    def _walk(self, address: int, size: int, access: Access) -> Line:
        self._walks += 1
        start, end, permission, shift = self.walker.walk(self._table, address)
        if not permission:
            require(permission, address, size, access)
        # What is left of a large page that has been split is cached as small ones.
        page, origin = self._origins[-1 if end - start == self._sizes[-1] else 0]
        line = Line(start := address & -page, start + page, permission, shift, VIRTUAL_START)
        line.domain, line.key = self._domain, origin + address // page
        line.refresh = self.first.refresher(line.key)
        if self._second:
            self._second.put(line.key, line)
        return line

    def _withdraw(self, line: Line) -> None:
        if line.end - line.start == PAGE:
            self._mirror.lines[line.start // PAGE % PAGE_LINES] = EMPTY
        else:
            self._mirror.clear()

    def shoot_down(self, domain: int, start: int, end: int) -> None:
        for cache in self._levels:
            if end - start == PAGE:
                keys = [origin + start // page for page, origin in self._spaces(domain)]
            else:
                ours = (each for _, each in cache.items() if each.domain == domain)
                keys = [each.key for each in ours if start < each.end and each.start < end]
            for line in filter(None, map(cache.discard, keys)):
                self._withdraw(line)

    def counters(self) -> dict[str, int]:
        asked = self.lookups, self._misses, self._walks  # each level's misses go to the next
        counts: dict[str, int] = {}
        for level, name in enumerate(self._names):
            counts |= {f"{name}_lookups": asked[level], f"{name}_misses": asked[level + 1]}
        return {name: count for name, count in counts.items() if count}

    def describe(self, title: str) -> Table:
        rows: list[tuple[str, ...]] = [
            (
                str(level),
                str(line.domain),
                f"{line.start:#x}",
                f"{line.start + line.shift:#x}",
                str(line.end - line.start),
                line.permission.label,
            )
            for level, cache in enumerate(self._levels, 1)
            for _, line in cache.items()
        ]
        return Table(title, ("level", "domain", "virtual", "physical", "size", "permission"), rows)
