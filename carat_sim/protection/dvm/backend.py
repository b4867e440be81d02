"""Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.

| variant    | on each access                                                                  |
| pe         | walk the table of permission entries, through the access validation cache (AVC)  |
| pe-preload | the same, but a read starts at once, and is squashed if its page was elsewhere   |
| bitmap     | read two bits from a flat bitmap, through a cache; 00 means translate as usual   |
"""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import Any

from carat_sim.config import Setting
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.protection.backend import (
    ACCELERATOR,
    TABLE_PRICES,
    BackendInC,
    Hardware,
    Table,
    nonzero,
    price,
)
from carat_sim.protection.caches import build_cache, cache_settings, keys_in
from carat_sim.protection.paging import page_table
from carat_sim.protection.paging.mmu import PWC_SETTINGS, TLB_PRICES, Mmu

_PREFIXES = ("", ACCELERATOR)


class Dvm(BackendInC):
    name = prefix = "dvm"
    summary = "Identity mapping, with permission entries in place of most of the page table"
    moves_by = "remapping"
    granule = PAGE
    variants = tuple({"dvm.variant": each} for each in ("pe", "pe-preload", "bitmap"))
    settings = (
        Setting(
            "dvm.variant",
            "pe",
            "how an access is validated",
            choices=("pe", "pe-preload", "bitmap"),
        ),
        *cache_settings("dvm.avc", "the access validation cache", 128, 4, "fifo"),
        *cache_settings("dvm.bitmap", "the bitmap's cache", 128, 128, "fifo"),
        *cache_settings("dvm.tlb", "the bitmap variant's TLB", 128, 128, "fifo"),
        *PWC_SETTINGS,
        *price("avc_lookups", 0, 2, "an AVC look-up"),
        *price("avc_waits", 1, 0, "an AVC look-up that no preload hides"),
        *price("squashes", 4, 100, "a preload that was wrong"),
        *price("bitmap_lookups", 1, 2, "a look-up in the bitmap's cache"),
        *TLB_PRICES,
        *TABLE_PRICES,
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.identity_maps = True
        self._variant, settings = hardware.settings["dvm.variant"], hardware.settings
        self._raw = raw = self._own_state("Dvm")
        raw.has_bitmap = self._variant == "bitmap"
        first_caches = ("dvm.bitmap", "dvm.tlb") if raw.has_bitmap else ("dvm.avc",)
        raw.remembers = all(settings[f"{each}_policy"] != "lru" for each in first_caches)
        self._mmus = list(map(self._build, raw.validators, _PREFIXES))
        page_table.fill_in(raw.model, hardware.tables, PAGE, not raw.has_bitmap)
        raw.model.walk_caches = [c.ffi.addressof(each.raw.walker.cache) for each in self._mmus]
        self.switch(0, accelerator=False)

    def _build(self, validator: Any, prefix: str) -> Mmu:
        hardware, mmu = self.hardware, c.ffi.addressof(validator.mmu)
        if self._variant != "bitmap":
            mmu.walker.keeps_leaves = True
            return Mmu(mmu, hardware, prefix, (), "dvm.avc")
        cache = validator.bitmap_cache
        build_cache(cache, hardware.machine, hardware.settings, "dvm.bitmap", f"{prefix}bitmap")
        return Mmu(mmu, hardware, prefix, ("dvm.tlb",), "paging.pwc")

    def _counted(self, lookups: int, is_translated: bool, access: Access) -> dict[str, int]:
        """What one access with this outcome adds to each counter."""
        counts = {"validations": 1, "translated": int(is_translated)}
        if self._variant == "bitmap":
            return counts | {"bitmap_lookups": lookups, "tlb_lookups": int(is_translated)}
        counts |= {"avc_lookups": lookups, "avc_waits": lookups}
        if self._variant == "pe-preload" and access == Access.READ:
            counts |= {"preloads": 1, "squashes": int(is_translated)}
            counts["avc_waits"] = lookups if is_translated else 0
        return counts

    def counters(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for validator, mmu, prefix in zip(self._raw.validators, self._mmus, _PREFIXES, strict=True):
            by_outcome: Counter[str] = Counter()
            for lookups, is_translated, access in product(range(5), (False, True), Access):
                if times := validator.outcomes[lookups][is_translated][access]:
                    for name, each in self._counted(lookups, is_translated, access).items():
                        by_outcome[prefix + name] += times * each
            counts |= mmu.counters() | by_outcome  # a cache's own count lacks what is remembered
            counts[f"{prefix}bitmap_misses"] = validator.bitmap_cache.misses
        counts = nonzero(counts) | {"shootdowns": self._raw.shootdowns}
        return super().counters() | dict(sorted(counts.items()))

    def describe(self) -> list[Table]:
        self._operation("recall_walk")
        validator = self._raw.validator
        mmu = self._mmus[validator - self._raw.validators]
        if self._variant == "bitmap":
            return [
                self._bitmap(validator),
                mmu.describe_tlbs("TLB"),
                mmu.describe_walk("Last walk"),
            ]
        avc = validator.mmu.walker.cache
        blocks: list[tuple[str, ...]] = [
            (str(block % avc.sets), f"{block * c.WALK_BLOCK:#x}") for _, block in keys_in(avc)
        ]
        title = "Access validation cache"
        return [Table(title, ("set", "table block"), blocks), mmu.describe_walk("Last walk")]

    def _bitmap(self, validator: Any) -> Table:
        rows: list[tuple[str, ...]] = []
        for domain, word in keys_in(validator.bitmap_cache):
            bits = self.hardware.tables.peek(self._operation("bitmap", domain) + 8 * word, 8)
            letters = "".join("-rw"[bits >> 2 * at & 3] for at in range(c.PAGES_PER_WORD))
            rows.append((str(domain), f"{word * c.PAGES_PER_WORD * PAGE:#x}", letters))
        return Table("Bitmap cache", ("domain", "first page", "permissions"), rows)
