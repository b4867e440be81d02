"""The page walker of a memory-management unit, and its cache."""

from __future__ import annotations

from typing import NamedTuple

from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.traps import Denied
from carat_sim.protection.backend import Hardware, Table, price
from carat_sim.protection.caches import Cache
from carat_sim.protection.paging import page_table
from carat_sim.protection.paging.page_table import PageTable

ACCELERATOR = "accelerator_"  # the prefix of the accelerator's counters
BLOCK = 64  # a walk cache holds blocks of eight entries
TLB_PRICES = (
    *price("tlb_lookups", 0, 5, "a first-level TLB look-up"),
    *price("pwc_lookups", 1, 2, "a page-walk cache look-up"),
    *price("shootdowns", 1000, 0, "a TLB shootdown"),
)


class Mapping(NamedTuple):
    start: int
    end: int
    permission: Access
    shift: int


def require(permission: Access, address: int, size: int, access: Access) -> None:
    if permission < access:
        reason = "its page is read-only" if permission else "its page is not mapped"
        raise Denied(address, size, access, reason)


class Walker:
    """Walks a page table through a cache of its blocks, tagged by physical address."""

    def __init__(
        self,
        hardware: Hardware,
        counts: dict[str, int],
        prefix: str,
        setting: str,
        keeps_leaves: bool,
    ) -> None:
        name = prefix + setting.partition(".")[2]
        changed = hardware.expire if keeps_leaves else None
        self.cache: Cache[int] = Cache(
            hardware.settings, setting, hardware.random(name), changed, BLOCK // 8
        )
        self.last: list[tuple[int, int, int, bool]] = []  # level, slot, entry, whether it hit
        self.lookups, self._misses, self._refs = (
            f"{name}_lookups",
            f"{name}_misses",
            f"{prefix}walk_refs",
        )
        self._memory, self._counts, self._keeps_leaves = hardware.tables, counts, keeps_leaves

    def walk(self, table: PageTable, address: int) -> Mapping:
        if address >= page_table.ADDRESS_LIMIT:
            return Mapping(address, address + 1, Access.NONE, 0)
        self.last, base = [], table.root
        for level in range(page_table.LEVELS, 0, -1):
            entry, hit = self._entry(slot := page_table.slot_of(base, level, address), level)
            self.last.append((level, slot, entry, hit))
            if not page_table.is_table(entry, level):
                break
            base = entry & page_table.FRAME
        return Mapping(*page_table.decode(entry, level, address))

    def _entry(self, slot: int, level: int) -> tuple[int, bool]:
        if level == 1 and not self._keeps_leaves:  # they would crowd out the upper levels
            return self._memory.read(slot, 8, self._refs), False
        self._counts[self.lookups] += 1
        block = cached = self.cache.get(slot // BLOCK)
        if block is None:
            self._counts[self._misses] += 1
            self.cache.put(
                slot // BLOCK, block := self._memory.read(slot & -BLOCK, BLOCK, self._refs)
            )
        return block >> 8 * (slot % BLOCK) & WORD, cached is not None

    def drop(self, slots: list[int]) -> None:
        for slot in slots:
            self.cache.discard(slot // BLOCK)

    def describe(self, title: str) -> Table:
        rows: list[tuple[str, ...]] = [
            (
                str(level),
                f"{slot:#x}",
                page_table.describe_entry(entry, level),
                "cache" if hit else "memory",
            )
            for level, slot, entry, hit in self.last
        ]
        return Table(title, ("level", "slot", "entry", "read from"), rows)
