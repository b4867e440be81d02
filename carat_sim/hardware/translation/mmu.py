"""Setting up an MMU of `mmu.c`, and reading its counters and its contents."""

from __future__ import annotations

from typing import Any

from carat_sim.hardware.backend import Hardware, Table, price
from carat_sim.hardware.caches import build_cache, cache_settings, ways_in_use
from carat_sim.hardware.translation.page_table import LEVELS, describe_entry
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, WORD, Access

PWC_SETTINGS = cache_settings("paging.pwc", "each page-walk cache", 128, 4, "lru")
CPU_TLB_SETTINGS = (
    *cache_settings("paging.tlb", "the first-level TLB", 64, 4, "lru"),
    *cache_settings("paging.tlb2", "the second-level TLB", 512, 4, "lru"),
)
CPU_TLBS = "paging.tlb", "paging.tlb2"
TLB_PRICES = (
    *price("tlb_lookups", 0, 5, "a first-level TLB look-up, which the cache access hides"),
    *price("tlb2_lookups", 7, 10, "a second-level TLB look-up"),
    *price("accelerator_tlb_lookups", 1, 13, "a look-up in a fully associative TLB"),
    *price("pwc_lookups", 1, 2, "a page-walk cache look-up"),
    *price("shootdowns", 1000, 0, "a TLB shootdown"),
)
_TLBS = ("tlb", "tlb2")


class Mmu:
    def __init__(
        self,
        raw: Any,
        hardware: Hardware,
        prefix: str,
        tlbs: tuple[str, ...],
        walk_cache: str,
        large_page: int = PAGE,
    ) -> None:
        """`tlbs` and `walk_cache` name settings. `prefix` goes before each counter's name."""
        self.raw, self._prefix = raw, prefix
        machine, settings = hardware.machine, hardware.settings
        raw.levels = len(tlbs)
        raw.large_page = large_page
        for tlb, setting, name in zip(raw.tlbs, tlbs, _TLBS, strict=False):
            build_cache(tlb.cache, machine, settings, setting, prefix + name)
            tlb.translations = machine.state.take(
                "Translation", settings.number(f"{setting}_entries")
            )
        self._walk_cache = prefix + walk_cache.partition(".")[2]
        build_cache(
            raw.walker.cache, machine, settings, walk_cache, self._walk_cache, c.WALK_BLOCK // 8
        )
        raw.walker.kind = c.ACCELERATOR_WALK_REFS if prefix else c.WALK_REFS

    def _counters(self) -> dict[str, Any]:
        caches = {
            self._prefix + name: tlb.cache for name, tlb in zip(_TLBS, self.raw.tlbs, strict=True)
        }
        caches[self._walk_cache] = self.raw.walker.cache
        return {
            f"{name}_{what}": c.ffi.addressof(cache, what)
            for name, cache in caches.items()
            for what in ("lookups", "misses")
        }

    def counters(self) -> dict[str, int]:
        return {name: counter[0] for name, counter in self._counters().items()}

    def meters(self) -> dict[str, Any]:
        """Every access looks in the first TLB, so that needs none."""
        first = f"{self._prefix}tlb_lookups"
        return {name: counter for name, counter in self._counters().items() if name != first}

    def describe_tlbs(self, title: str) -> Table:
        rows: list[tuple[str, ...]] = []
        for level, tlb in enumerate(self.raw.tlbs, 1):
            for each in (tlb.translations[way] for way in ways_in_use(tlb.cache)):
                page = each.mapping
                addresses = f"{page.start:#x}", f"{page.start + page.shift & WORD:#x}"
                size = str(page.end - page.start)
                permission = Access(page.permission).label
                rows.append((str(level), str(each.domain), *addresses, size, permission))
        return Table(title, ("level", "domain", "virtual", "physical", "size", "permission"), rows)

    def describe_walk(self, title: str) -> Table:
        rows: list[tuple[str, ...]] = []
        for index in range(self.raw.walker.step_count):
            step, level = self.raw.walker.steps[index], LEVELS - index
            source = "cache" if step.did_hit else "memory"
            rows.append((str(level), f"{step.slot:#x}", describe_entry(step.entry, level), source))
        return Table(title, ("level", "slot", "entry", "read from"), rows)
