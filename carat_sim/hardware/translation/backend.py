"""A back end that has TLBs. A scheme built on it need say only what happens when they miss.

The hits stay in C, in `mmus.c`. Each core has two levels of TLB and a walker. The accelerator has
one fully associative TLB and a walker of its own, as in the DVM paper's Table 2.
"""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

from carat_sim.config import Setting, Settings, parse_size
from carat_sim.hardware.backend import ACCELERATOR, Hardware, Table, nonzero, price
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.hardware.caches import Meters, cache_settings, merged, read
from carat_sim.hardware.translation.page_table import Mapping, PageTable, RadixTable
from carat_sim.hardware.translation.parts import TLB_COLUMNS, Tlb, Walker
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.plug_ins import blame

_LEVELS = ("tlb", "tlb2")


class Mmu:
    """Its `tlbs` are named by their settings. `prefix` goes before each counter's name."""

    def __init__(
        self,
        raw: Any,
        hardware: Hardware,
        tlbs: tuple[str, ...],
        walk_cache: str,
        large_page: int,
        prefix: str,
        stream: str,
    ) -> None:
        for each in raw.tlbs:
            each.cache.sets = 1  # with no ways, it is left out
        self.tlbs = [
            Tlb(hardware, settings, large_page, prefix + _LEVELS[at], stream, raw.tlbs + at)
            for at, settings in enumerate(tlbs)
        ]
        self.walker = Walker(hardware, walk_cache, prefix + walk_cache.rpartition(".")[2], stream)
        raw.walker = self.walker.raw

    def meters(self) -> Meters:
        return merged([*(each.meters() for each in self.tlbs), self.walker.meters()])

    def describe(self, title: str) -> Table:
        rows = [(str(n), *row) for n, tlb in enumerate(self.tlbs, 1) for row in tlb.rows()]
        return Table(title, ("level", *TLB_COLUMNS), rows)


class MmuBackend(BackendInC):
    prefix = "mmus"
    unit = "page"
    moves_by = "remapping"
    is_per_core = True
    settings: ClassVar[tuple[Setting, ...]] = (
        *cache_settings("paging.tlb", "the first-level TLB", 64, 4),
        *cache_settings("paging.tlb2", "the second-level TLB", 512, 4),
        *cache_settings("paging.iotlb", "the accelerator's TLB", 128, 128),
        *cache_settings("paging.pwc", "each page-walk cache", 128, 4),
        *price("tlb_lookups", 0, 5, "a first-level TLB look-up, which the cache access hides"),
        *price("tlb2_lookups", 7, 10, "a second-level TLB look-up"),
        *price("accelerator_tlb_lookups", 1, 13, "a look-up in a fully associative TLB"),
        *price("pwc_lookups", 1, 2, "a page-walk cache look-up"),
        *price("shootdowns", 1000, 0, "a TLB shootdown"),
    )

    def __init__(
        self,
        hardware: Hardware,
        table: PageTable | None = None,
        walk_cache: str = "paging.pwc",
        accelerator_tlbs: tuple[str, ...] = ("paging.iotlb",),
    ) -> None:
        super().__init__(hardware)
        machine = hardware.machine
        self.table = table or RadixTable(hardware)
        self.granule, self.addresses = hardware.page, self.table.addresses
        self._mmus = raw = machine.cpu.bus.mmus = machine.state.take("Mmus")
        raw.in_use = raw.all = machine.state.take("Mmu", hardware.cores + 1)
        raw.table, raw.page_bits = self.table.raw, hardware.page.bit_length() - 1
        self.mmus: list[Mmu] = []  # each core's, and then the accelerator's
        for number in range(hardware.cores + 1):
            is_core = number < hardware.cores
            tlbs = ("paging.tlb", "paging.tlb2") if is_core else accelerator_tlbs
            names = ("", f" of core {number}" * bool(number)) if is_core else (ACCELERATOR, "")
            largest = self.table.raw.largest
            self.mmus.append(Mmu(raw.all + number, hardware, tlbs, walk_cache, largest, *names))
            self.mmus[-1].walker.serve(self.table)
        if type(self).miss is not MmuBackend.miss:
            raw.miss = c.mmus_ask
            machine.connect(raw, "ask", self._ask)
        self.walk_with(getattr(c, self.function_named("miss") or "mmus_walk"))
        machine.call(c.mmus_switch, 0, False)

    def walk_with(self, function: Any) -> None:
        """A C function is to answer each miss; or if Python does that, each `super().miss`."""
        self._walk = partial(function, self.hardware.machine.cpu)
        if not self._mmus.ask:
            self._mmus.miss = function

    @property
    def mmu(self) -> Mmu:
        """The one that is in use."""
        return self.mmus[int(self._mmus.in_use - self._mmus.all)]

    def miss(self, domain: int, address: int, access: Access) -> Mapping | None:
        """No TLB has an address. Return a mapping that covers its page, or None for a fault."""
        found: Mapping = self._walk(address, access)
        return found if found.permission else None

    def _ask(self, domain: int, address: int, access: int) -> None:
        try:
            if (found := self.miss(domain, address, _ACCESSES[access])) is not None:
                self._mmus.walked.mapping = found
        except Exception as error:
            raise blame(f"the back end {self.name}", self.miss, error) from None

    def shoot_down(self, domain: int, start: int, end: int) -> None:
        """For a scheme that keeps tables of its own, and has changed one."""
        self.hardware.machine.call(c.mmus_shoot_down, domain, start, end)

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        return parse_size(settings["machine.page"]) >= PAGE

    def _all_meters(self) -> Meters:
        shootdowns = {"shootdowns": [c.ffi.addressof(self._mmus, "shootdowns")]}
        return merged([*(each.meters() for each in self.mmus), shootdowns])

    def counters(self) -> dict[str, int]:
        counts = nonzero(read(self._all_meters())) | {"shootdowns": self._mmus.shootdowns}
        return super().counters() | dict(sorted(counts.items()))

    def meters(self) -> Meters:
        """Every access looks in the first TLB, so that needs none."""
        own = self._all_meters().items()
        return super().meters() | {k: v for k, v in own if not k.endswith("tlb_lookups")}

    def describe_tlbs(self) -> list[Table]:
        cores = self.mmus[:-1]
        if len(cores) == 1:
            return [cores[0].describe("TLB")]
        tables = (each.describe(f"TLB of core {number}") for number, each in enumerate(cores))
        return [each for each in tables if each.rows]

    def describe(self) -> list[Table]:
        walk = self.mmu.walker.describe("Last page walk")
        return [*self.describe_tlbs(), walk, self.mmus[-1].describe("Accelerator TLB")]


_ACCESSES = tuple(Access)  # a look-up here is much quicker than a call of the enumeration
