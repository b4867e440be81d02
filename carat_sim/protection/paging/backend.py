"""Paging, the baseline: four-level tables, two levels of TLB and a page-walk cache.

The accelerator's IOMMU has one fully associative TLB and its own page-walk cache, as in the DVM
paper's Table 2.
"""

from __future__ import annotations

from carat_sim.config import Setting, parse_size
from carat_sim.machine.lines import page_cache
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.protection.backend import TABLE_PRICES, Answer, Backend, Hardware, Table, price
from carat_sim.protection.caches import cache_settings
from carat_sim.protection.paging.mmu import ACCELERATOR, TLB_PRICES, Walker
from carat_sim.protection.paging.page_table import PageTable
from carat_sim.protection.paging.tlbs import Tlbs
from carat_sim.protection.tables import tally

PWC_SETTINGS = cache_settings("paging.pwc", "each page-walk cache", 128, 4, "lru")


class Paging(Backend):
    name = "paging"
    summary = "Page tables, TLBs and demand paging"
    moves_by = "remapping"
    granule = PAGE
    lines_by = "page"
    variants = ({"paging.page": "4K"}, {"paging.page": "2M"}, {"paging.page": "1G"})
    settings = (
        Setting(
            "paging.page",
            "4K",
            "page size for the heap ranges that it fits",
            choices=("4K", "2M", "1G"),
        ),
        *cache_settings("paging.tlb", "the first-level TLB", 64, 4, "lru"),
        *cache_settings("paging.tlb2", "the second-level TLB", 512, 4, "lru"),
        *cache_settings("paging.iotlb", "the accelerator's TLB", 128, 128, "lru"),
        *PWC_SETTINGS,
        *TLB_PRICES,
        *price("tlb2_lookups", 7, 10, "a second-level TLB look-up"),
        *TABLE_PRICES,
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.large_page = parse_size(hardware.settings["paging.page"])
        self._counts = tally()
        self._tables: dict[int, PageTable] = {}
        self.first_cache = page_cache()
        self._units = [
            Tlbs(
                hardware,
                prefix,
                levels,
                Walker(hardware, self._counts, prefix, "paging.pwc", False),
                self.first_cache,
                self.large_page,
            )
            for prefix, levels in (
                ("", ("paging.tlb", "paging.tlb2")),
                (ACCELERATOR, ("paging.iotlb",)),
            )
        ]
        self._domain, self._unit, self._is_loaded = 0, self._units[0], False

    def _table(self, domain: int) -> PageTable:
        if domain not in self._tables:
            self._tables[domain] = PageTable(self.hardware.tables, self.large_page)
        return self._tables[domain]

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        (table := self._table(domain)).set(start, end, permission, shift)
        self._counts["shootdowns"] += table.was_visible  # no TLB can hold an absent entry
        for unit in self._units:
            unit.walker.drop(table.changed)
            if table.was_visible:
                unit.shoot_down(domain, start, end)

    def check(self, address: int, size: int, access: Access, register: int) -> Answer:
        if not self._is_loaded:
            self._unit.switch(self._domain, self._table(self._domain))
            self._is_loaded = True
        return self._unit.translate(address, size, access)

    def switch(self, domain: int, accelerator: bool) -> None:
        self._count_hits()
        self.first_cache.clear()
        self._domain, self._unit, self._is_loaded = domain, self._units[accelerator], False

    def _count_hits(self) -> None:
        self._unit.lookups += self.first_cache.hits
        self.first_cache.hits = 0

    def counters(self) -> dict[str, int]:
        self._count_hits()
        cpu, device = self._units
        counts = self._counts | cpu.counters() | device.counters()
        return super().counters() | dict(sorted(counts.items()))

    def describe(self) -> list[Table]:
        cpu, device = self._units
        return [
            cpu.describe("TLB"),
            self._unit.walker.describe("Last page walk"),
            device.describe("Accelerator TLB"),
        ]
