"""An optional L1 and L2. They see the program's accesses and the back end's table references."""

from __future__ import annotations

from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.hardware.backend import price
from carat_sim.hardware.caches import build_cache, cache_settings
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c

SETTINGS = (
    Setting("cache.model", "off", "simulate the data caches", choices=("off", "on")),
    Setting("cache.line", "64", "bytes in a line", "size", minimum=8),
    *cache_settings("cache.l1", "L1, in lines", 1024, 4, "lru"),
    *cache_settings("cache.l2", "L2, in lines", 32768, 8, "lru"),
    *price("l1_misses", 10, 100, "a miss in L1, to reach L2"),
    *price("l2_misses", 150, 1300, "a miss in L2, to reach memory"),
)
_LEVELS = ("l1", "l2")


class DataCaches:
    def __init__(self, machine: Machine, settings: Settings) -> None:
        self.raw = machine.state.take("DataCaches")
        self.raw.line = settings.number("cache.line")
        for cache, name in zip(self.raw.levels, _LEVELS, strict=True):
            build_cache(cache, machine, settings, f"cache.{name}", name)

    def counters(self) -> dict[str, int]:
        counts = {}
        for level, name in enumerate(_LEVELS):
            cache = self.raw.levels[level]
            if cache.lookups:
                counts[f"{name}_lookups"] = cache.lookups
            if cache.misses:
                counts[f"{name}_misses"] = cache.misses
                counts[f"{name}_misses_by_tables"] = self.raw.misses_by_tables[level]
        return counts

    def meters(self) -> dict[str, Any]:
        meters = {}
        for level, name in enumerate(_LEVELS):
            meters[f"{name}_misses"] = c.ffi.addressof(self.raw.levels[level], "misses")
            meters[f"{name}_misses_by_tables"] = self.raw.misses_by_tables + level
        return meters | {"l2_lookups": meters["l1_misses"]}
