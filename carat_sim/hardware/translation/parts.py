"""A TLB and a page walker, as parts that any scheme can hold. Both count for themselves."""

from __future__ import annotations

from typing import Any

from carat_sim.hardware.backend import ACCELERATOR, Hardware, Table, nonzero
from carat_sim.hardware.caches import Meters, build_cache, meters_of, read, ways_in_use
from carat_sim.hardware.translation.page_table import Mapping, PageTable, describe_entry
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Access

TLB_COLUMNS = ("domain", "virtual", "physical", "size", "permission")


class Tlb:
    """`settings` is what was given to `cache_settings`. Its last word names the counters."""

    def __init__(
        self,
        hardware: Hardware,
        settings: str,
        large_page: int = 0,
        name: str = "",
        stream: str = "",
        inside: Any = None,
    ) -> None:
        machine = hardware.machine
        self.name = name or settings.rpartition(".")[2]
        self.raw = raw = machine.state.take("Tlb") if inside is None else inside
        build_cache(raw.cache, machine, hardware.settings, settings, self.name + stream)
        raw.translations = machine.state.take(
            "Translation", raw.cache.sets * raw.cache.ways_per_set
        )
        raw.page_bits = hardware.page.bit_length() - 1
        raw.large_bits = max(large_page, hardware.page).bit_length() - 1

    def lookup(self, domain: int, address: int) -> Mapping | None:
        found = c.tlb_lookup(self.raw, domain, address)
        if not found:
            return None
        page = found.mapping
        return Mapping(page.start, page.end, page.shift, page.permission)

    def fill(self, domain: int, address: int, found: Mapping) -> None:
        """Keep the page of an address that has just missed."""
        c.tlb_fill(self.raw, domain, address, found)

    def shoot_down(self, domain: int, start: int, end: int) -> None:
        c.tlb_shoot_down(self.raw, domain, start, end)

    def meters(self) -> Meters:
        return meters_of(self.raw.cache, self.name)

    def counters(self) -> dict[str, int]:
        return nonzero(read(self.meters()))

    def rows(self) -> list[tuple[str, ...]]:
        """Under `TLB_COLUMNS`, with each set's next victim first."""
        rows = list[tuple[str, ...]]()
        for each in (self.raw.translations[way] for way in ways_in_use(self.raw.cache)):
            page = each.mapping
            addresses = f"{page.start:#x}", f"{page.start + page.shift & WORD:#x}"
            size, permission = str(page.end - page.start), Access(page.permission).label
            rows.append((str(each.domain), *addresses, size, permission))
        return rows

    def describe(self, title: str) -> Table:
        return Table(title, TLB_COLUMNS, self.rows())


class Walker:
    """It reads page tables through a *walk cache*, which keeps their entries eight to a block."""

    def __init__(
        self, hardware: Hardware, settings: str = "paging.pwc", name: str = "", stream: str = ""
    ) -> None:
        machine = hardware.machine
        self.name = name or settings.rpartition(".")[2]
        self.raw = raw = machine.state.take("Walker")
        per_block = c.WALK_BLOCK // 8
        build_cache(raw.cache, machine, hardware.settings, settings, self.name + stream, per_block)
        raw.kind = c.ACCELERATOR_WALK_REFS if self.name.startswith(ACCELERATOR) else c.WALK_REFS
        self._tables: list[PageTable] = []

    def serve(self, table: PageTable) -> None:
        """A table must know whose cache may hold its entries."""
        if table not in self._tables:
            self._tables.append(table)
            table.attach(self.raw)

    def walk(self, table: PageTable, domain: int, address: int) -> Mapping:
        self.serve(table)
        found: Mapping = c.page_table_walk(table.raw, self.raw, domain, address)
        return found

    def read(self, table: PageTable, slot: int, level: int) -> int:
        """One step of a walk that the caller makes itself. `PageTable.steps` lists them."""
        self.serve(table)
        meaning = table.raw.explain(table.raw, table.memory.peek(slot, 8), level)
        is_leaf = level == 1 or meaning.kind not in (c.ABSENT, c.TO_TABLE)
        return int(c.walker_read(self.raw, table.raw, slot, level, is_leaf))

    def meters(self) -> Meters:
        return meters_of(self.raw.cache, self.name)

    def counters(self) -> dict[str, int]:
        return nonzero(read(self.meters()))

    def describe(self, title: str, names: dict[Any, str] | None = None) -> Table:
        """Its last walk. `names` tells apart the tables that it read."""
        rows = list[tuple[str, ...]]()
        for step in self.raw.steps[0 : self.raw.step_count]:
            level = f"{(names or {}).get(step.table, '')} {step.level}".lstrip()
            entry = describe_entry(step.table, step.entry, step.level)
            rows.append((level, f"{step.slot:#x}", entry, "cache" if step.did_hit else "memory"))
        return Table(title, ("level", "slot", "entry", "read from"), rows)
