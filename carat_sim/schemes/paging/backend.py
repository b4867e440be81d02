"""Paging, the baseline: four-level tables, two levels of TLB and a page-walk cache.

The accelerator's IOMMU has one fully associative TLB and its own page-walk cache, as in the DVM
paper's Table 2.
"""

from __future__ import annotations

from typing import Any

from carat_sim.config import Setting, Settings, parse_size
from carat_sim.hardware.backend import (
    ACCELERATOR,
    BackendInC,
    Hardware,
    Table,
    nonzero,
)
from carat_sim.hardware.caches import cache_settings
from carat_sim.hardware.mapping import MappingPolicy
from carat_sim.hardware.translation import page_table
from carat_sim.hardware.translation.mmu import (
    CPU_TLB_SETTINGS,
    CPU_TLBS,
    PWC_SETTINGS,
    TLB_PRICES,
    Mmu,
)
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE


class Paging(BackendInC):
    name = prefix = "paging"
    summary = "Page tables, TLBs and demand paging"
    unit = "page"
    moves_by = "remapping"
    granule = PAGE
    variants = ({"paging.page": "4K"}, {"paging.page": "2M"}, {"paging.page": "1G"})
    settings = (
        Setting(
            "paging.page",
            "4K",
            "page size for the heap ranges that it fits",
            choices=("4K", "2M", "1G"),
        ),
        Setting(
            "paging.mapping",
            "demand",
            "map a page at its first use, or the heap as it grows, in whole pages of that size",
            choices=("demand", "eager"),
        ),
        *CPU_TLB_SETTINGS,
        *cache_settings("paging.iotlb", "the accelerator's TLB", 128, 128, "lru"),
        *PWC_SETTINGS,
        *TLB_PRICES,
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        size = parse_size(hardware.settings["paging.page"])
        self.mapping = MappingPolicy(size, hardware.settings["paging.mapping"] == "eager")
        self._raw = raw = self._own_state("Paging")
        self._cpu = Mmu(raw.mmus + 0, hardware, "", CPU_TLBS, "paging.pwc", size)
        self._device = Mmu(
            raw.mmus + 1, hardware, ACCELERATOR, ("paging.iotlb",), "paging.pwc", size
        )
        page_table.fill_in(raw.model, hardware.tables, size, has_permission_entries=False)
        raw.model.walk_caches = [c.ffi.addressof(each.walker.cache) for each in raw.mmus]
        self.switch(0, accelerator=False)

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        return True

    def counters(self) -> dict[str, int]:
        self._operation("catch_up")
        counts = nonzero(self._cpu.counters() | self._device.counters())
        counts["shootdowns"] = self._raw.shootdowns
        return super().counters() | dict(sorted(counts.items()))

    def meters(self) -> dict[str, Any]:
        shootdowns = {"shootdowns": c.ffi.addressof(self._raw, "shootdowns")}
        return super().meters() | self._cpu.meters() | self._device.meters() | shootdowns

    def describe(self) -> list[Table]:
        self._operation("catch_up")
        in_use = self._cpu if self._raw.mmu == self._cpu.raw else self._device
        return [
            self._cpu.describe_tlbs("TLB"),
            in_use.describe_walk("Last page walk"),
            self._device.describe_tlbs("Accelerator TLB"),
        ]
