"""The optional data caches of `data_cache.c`: setting them up, and what their misses cost.

The defaults are those of Intel's Skylake core, as in the Core i7-6700. `docs/timing.md` has more.
"""

from __future__ import annotations

from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.hardware.backend import price
from carat_sim.hardware.caches import MAX_ENTRIES, Meters, cache_settings, set_policy, shape_of
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c

SETTINGS = (
    Setting("cache.model", "off", "simulate the data caches", choices=("off", "on")),
    Setting("cache.line", "64", "bytes in a line", "size", minimum=8),
    *cache_settings("cache.l1", "each core's L1, in lines", 512, 8),
    *cache_settings("cache.l2", "L2, in lines", 4096, 4),
    *cache_settings("cache.l3", "L3, in lines", 131072, 16),
    Setting("cache.stream_entries", "32", "streams that the prefetcher follows", "count"),
    Setting("cache.prefetch_depth", "20", "lines that it runs ahead", "count", minimum=1),
    Setting("cache.overlap", "10", "misses that can be under way at once", "count", minimum=1),
    Setting("cache.walkers", "2", "walks that can be under way at once", "count", minimum=1),
    Setting("cache.window", "72", "accesses that a core can get past a miss", "count", minimum=1),
    Setting("cost.chained_load", "4", "cycles for a chained load to reach L1", "count"),
    *price("l1_misses", 8, 100, "a miss in L1, to reach L2"),
    *price("l2_misses", 30, 300, "a miss in L2, to reach L3"),
    *price("l3_misses", 204, 1000, "a miss in L3, to reach memory"),
)
LEVELS = ("l1", "l2", "l3")
_MOST = 1 << 62


class DataCaches:
    def __init__(self, machine: Machine, settings: Settings) -> None:
        self._machine, self._settings = machine, settings
        self.raw = raw = machine.state.take("DataCaches")
        raw.line = settings.number("cache.line")
        raw.line_bits = raw.line.bit_length() - 1
        raw.stream_count = min(settings.number("cache.stream_entries"), MAX_ENTRIES)
        raw.window = min(settings.number("cache.window"), _MOST)
        raw.most_members = [
            min(settings.number(f"cache.{e}"), _MOST) for e in ("overlap", "walkers")
        ]
        raw.core_count = settings.number("machine.cores")
        raw.core = raw.cores = machine.state.take("CoreCaches", raw.core_count)
        for number in range(raw.core_count):
            self._build(raw.cores[number].first, "l1", f"l1 of core {number}" if number else "l1")
            raw.cores[number].streams = machine.state.take("Stream", raw.stream_count + 1)
        for level, name in zip(raw.shared, LEVELS[1:], strict=True):
            self._build(level, name, name)
        self._nowhere = machine.state.take("Level")
        self._nowhere.tags, self._nowhere.sets = machine.state.take("u64"), 1
        self.bypass(False)

    def _build(self, level: Any, name: str, stream: str) -> None:
        level.sets, level.ways = shape_of(self._settings, f"cache.{name}")
        level.tags = self._machine.state.take("u64", level.sets * level.ways + 1)
        set_policy(level, self._machine, self._settings[f"cache.{name}_policy"], stream)

    def bypass(self, is_bypassed: bool) -> None:
        """The accelerator has no caches."""
        raw, first = self.raw, c.ffi.addressof(self.raw.cores[0], "first")
        raw.are_bypassed = is_bypassed
        is_plain = raw.core_count == raw.line.bit_count() == first.sets.bit_count() == 1
        raw.quick = first if is_plain and not is_bypassed else self._nowhere

    def counters(self) -> dict[str, int]:
        raw, counts = self.raw, {}
        lookups = raw.time + raw.table_lookups
        for at, name in enumerate(LEVELS):
            if lookups and self._settings.number(f"cache.{name}_entries"):
                counts[f"{name}_lookups"] = lookups
            if raw.misses[at] and f"{name}_lookups" in counts:
                counts[f"{name}_misses"] = raw.misses[at]
                counts[f"{name}_misses_by_tables"] = raw.misses_by_tables[at]
                counts[f"{name}_misses_prefetched"] = raw.prefetched[at]
                counts[f"{name}_misses_waited_for"] = sum(each[at] for each in raw.waited_for)
            lookups = raw.misses[at]
        return counts

    def _priced(self, measure: str, misses: Any) -> int:
        """Whatever passes a level pays for that level, even if it has been left out."""
        prices = (self._settings.number(f"{measure}.{name}_misses") for name in LEVELS)
        return sum(count * each for count, each in zip(misses, prices, strict=True))

    def program_cycles(self) -> int:
        depth = self._settings.number("cache.prefetch_depth")
        streamed = self._priced("cost", self.raw.prefetched) // depth
        return self._priced("cost", self.raw.waited_for[c.BY_PROGRAM]) + streamed

    def chain_cycles(self) -> int:
        return int(self.raw.chained_loads) * self._settings.number("cost.chained_load")

    def table_cycles(self) -> int:
        return self._priced("cost", self.raw.waited_for[c.BY_TABLES])

    def table_energy(self) -> int:
        return self._priced("energy", self.raw.misses_by_tables)

    def meters(self) -> Meters:
        raw, meters = self.raw, {}
        for at, name in enumerate(LEVELS):
            meters[f"{name}_misses"] = [raw.misses + at]
            meters[f"{name}_misses_by_tables"] = [raw.misses_by_tables + at]
            meters[f"{name}_misses_prefetched"] = [raw.prefetched + at]
            meters[f"{name}_misses_waited_for"] = [each + at for each in raw.waited_for]
        return meters | {"l2_lookups": meters["l1_misses"], "l3_lookups": meters["l2_misses"]}
