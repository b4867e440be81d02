"""Paging, the baseline: page tables behind two levels of TLB.

The TLBs and the formats of table are parts, in `hardware/translation/`. This file chooses among
them, and `nested.c` adds a hypervisor's table under the guest's.
"""

from __future__ import annotations

from carat_sim.config import Setting, format_size, parse_size
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import ACCELERATOR, Hardware, Table, nonzero, price
from carat_sim.hardware.caches import Meters, cache_settings, merged, read
from carat_sim.hardware.mapping import MappingPolicy
from carat_sim.hardware.translation.backend import MmuBackend
from carat_sim.hardware.translation.page_table import HashedTable, PageTable, RadixTable
from carat_sim.hardware.translation.parts import Tlb
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.ranges import RangeMap


class Paging(MmuBackend):
    name = prefix = "paging"
    summary = "Page tables, TLBs and demand paging"
    variants = ({"paging.page": "4K"}, {"paging.page": "2M"}, {"paging.page": "1G"})
    settings = (
        Setting(
            "paging.page",
            "4K",
            "page size for the heap ranges that it fits; auto is as Linux's transparent ones",
            choices=("4K", "2M", "1G", "auto"),
        ),
        Setting(
            "paging.mapping",
            "demand",
            "map a page at its first use, or the heap as it grows, in whole pages of that size",
            choices=("demand", "eager"),
        ),
        Setting("paging.table", "radix", "the format of the table", choices=("radix", "hashed")),
        Setting("paging.levels", "auto", "of a radix table", "count or auto", minimum=1),
        Setting("paging.buckets", "auto", "of a hashed table", "count or auto", minimum=1),
        Setting("paging.nested", "off", "run under a hypervisor's table", choices=("off", "on")),
        *cache_settings("paging.nested_tlb", "the TLB for the hypervisor's table", 16, 16),
        *price("nested_tlb_lookups", 1, 2, "a look-up in the nested TLB"),
    )

    def __init__(self, hardware: Hardware) -> None:
        settings = hardware.settings
        is_hashed = settings["paging.table"] == "hashed"
        buckets = settings.optional("paging.buckets")
        table = HashedTable(hardware, buckets) if is_hashed else _radix_table(hardware)
        table.raw.largest = large_page = _large_page(hardware, table)
        super().__init__(hardware, table)
        is_eager = settings["paging.mapping"] == "eager"
        self.mapping = MappingPolicy(large_page, is_eager, settings["paging.page"] == "auto")
        self._host: RadixTable | None = None
        self._nested_tlbs: list[Tlb] = []
        if settings["paging.nested"] == "on":
            self._nest()

    def _nest(self) -> None:
        hardware, raw = self.hardware, self.own_state("Nested")
        self._host = host = _radix_table(hardware)
        host.raw.largest = self.table.raw.largest
        raw.host = host.raw
        RangeMap(hardware.machine.state, raw.backed)
        raw.tlbs = hardware.machine.state.take("Tlb", len(self.mmus))
        for number, mmu in enumerate(self.mmus):
            mmu.walker.serve(host)
            name = (ACCELERATOR if number == hardware.cores else "") + "nested_tlb"
            shape = "paging.nested_tlb", host.raw.largest, name, f" {number}", raw.tlbs + number
            self._nested_tlbs.append(Tlb(hardware, *shape))
        self.table.raw.locate, self.table.raw.owner = c.nested_locate, hardware.machine.cpu
        self.walk_with(c.nested_walk)

    def _own_meters(self) -> Meters:
        walks = {"walks": [c.ffi.addressof(each.walker.raw, "walks") for each in self.mmus]}
        return merged([walks, *(each.meters() for each in self._nested_tlbs)])

    def counters(self) -> dict[str, int]:
        return super().counters() | nonzero(read(self._own_meters()))

    def meters(self) -> Meters:
        return super().meters() | self._own_meters()

    def describe(self) -> list[Table]:
        tables = super().describe()
        if not self._host:
            return tables
        names = {self.table.raw: "guest", self._host.raw: "host"}
        tables[-2] = self.mmu.walker.describe("Last page walk", names)
        return [*tables, self._nested_tlbs[self.mmus.index(self.mmu)].describe("Nested TLB")]


def _radix_table(hardware: Hardware) -> RadixTable:
    return RadixTable(hardware, hardware.settings.optional("paging.levels"))


def _large_page(hardware: Hardware, table: PageTable) -> int:
    """A large page is an entry of an upper level, so the table's shape says which there can be."""
    wanted = hardware.settings["paging.page"]
    if wanted == "4K":
        return hardware.page
    if not isinstance(table, RadixTable) or hardware.page < PAGE or table.raw.levels < 2:
        raise UsageError(
            f"paging.page={wanted} needs a radix table of two levels or more, "
            "and a machine.page of at least 4K"
        )
    sizes = [table.span(level) for level in range(2, table.raw.levels + 1)]
    if wanted != "auto" and parse_size(wanted) not in sizes:
        raise UsageError(
            f"this page table cannot have pages of {wanted}: "
            f"paging.page=auto gives it those of {format_size(sizes[0])}"
        )
    return sizes[0] if wanted == "auto" else parse_size(wanted)
