"""Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.

The accelerator validates every access, and the CPU each one that misses its TLBs.

| variant    | a validation                                                                    |
| pe         | walk the table of permission entries, through the access validation cache (AVC)  |
| pe-preload | the same, but a read starts at once, and is squashed if its page was elsewhere   |
| bitmap     | read two bits from a flat bitmap, through a cache; 00 means translate as usual   |
"""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.hardware.backend import ACCELERATOR, BackendInC, Hardware, Table, nonzero, price
from carat_sim.hardware.caches import build_cache, cache_settings, keys_in
from carat_sim.hardware.translation import page_table
from carat_sim.hardware.translation.mmu import (
    CPU_TLB_SETTINGS,
    CPU_TLBS,
    PWC_SETTINGS,
    TLB_PRICES,
    Mmu,
)
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.schemes.dvm.mapping import IdentityMapping

_PREFIXES = ("", ACCELERATOR)
_OF_A_VALIDATION = (
    "validations",
    "translated",
    "bitmap_lookups",
    "avc_waits",
    "preloads",
    "squashes",
)


class Dvm(BackendInC):
    name = prefix = "dvm"
    summary = "Identity mapping, with permission entries in place of most of the page table"
    unit = "permission entry"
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
        Setting(
            "dvm.stacks",
            "identity",
            "map a stack at once, while memory is plentiful, or page by page",
            choices=("identity", "paged"),
        ),
        *cache_settings("dvm.avc", "the access validation cache", 128, 4, "fifo"),
        *cache_settings("dvm.bitmap", "the bitmap's cache", 128, 128, "fifo"),
        *cache_settings("dvm.tlb", "the accelerator's TLB, behind the bitmap", 128, 128, "fifo"),
        *CPU_TLB_SETTINGS,
        *PWC_SETTINGS,
        *price("avc_lookups", 0, 2, "an AVC look-up"),
        *price("avc_waits", 1, 0, "an AVC look-up that no preload hides"),
        *price("squashes", 4, 100, "a preload that was wrong"),
        *price("bitmap_lookups", 1, 2, "a look-up in the bitmap's cache"),
        *TLB_PRICES,
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        maps_stacks = hardware.settings["dvm.stacks"] == "identity"
        self.mapping = IdentityMapping(memory_size=hardware.memory_size, maps_stacks=maps_stacks)
        self._variant = hardware.settings["dvm.variant"]
        self._raw = raw = self._own_state("Dvm")
        raw.has_bitmap = self._variant == "bitmap"
        self._mmus = self._build_bitmap() if raw.has_bitmap else self._build_entries()
        page_table.fill_in(raw.paging.model, hardware.tables, PAGE, not raw.has_bitmap)
        raw.paging.model.walk_caches = [c.ffi.addressof(e.raw.walker.cache) for e in self._mmus]
        self.switch(0, accelerator=False)

    def _build_entries(self) -> tuple[Mmu, Mmu]:
        paging = self._raw.paging
        paging.validate = c.dvm_validate_by_entries
        for mmu in paging.mmus:
            mmu.walker.keeps_leaves = True
        cpu = Mmu(paging.mmus + 0, self.hardware, "", CPU_TLBS, "dvm.avc")
        return cpu, Mmu(paging.mmus + 1, self.hardware, ACCELERATOR, (), "dvm.avc")

    def _build_bitmap(self) -> tuple[Mmu, Mmu]:
        hardware, paging = self.hardware, self._raw.paging
        paging.validate = c.dvm_validate_by_bitmap
        paging.mmus[1].walker.kind = c.ACCELERATOR_WALK_REFS
        for validator, prefix in zip(self._raw.validators, _PREFIXES, strict=True):
            cache, stream = validator.bitmap_cache, f"{prefix}bitmap"
            build_cache(cache, hardware.machine, hardware.settings, "dvm.bitmap", stream)
        cpu = Mmu(paging.mmus + 0, hardware, "", CPU_TLBS, "paging.pwc")
        fallback = c.ffi.addressof(self._raw.fallback)
        return cpu, Mmu(fallback, hardware, ACCELERATOR, ("dvm.tlb",), "paging.pwc")

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        return True

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        return "paging_shortcut"

    def _counted(self, lookups: int, is_translated: bool, access: Access) -> dict[str, int]:
        """What one validation with this outcome adds to each counter."""
        counts = {"validations": 1, "translated": int(is_translated)}
        if self._variant == "bitmap":
            return counts | {"bitmap_lookups": lookups}
        counts["avc_waits"] = lookups
        if self._variant == "pe-preload" and access == Access.READ:
            counts |= {"preloads": 1, "squashes": int(is_translated)}
            counts["avc_waits"] = lookups if is_translated else 0
        return counts

    def counters(self) -> dict[str, int]:
        self.hardware.machine.call(c.paging_catch_up)
        counts: Counter[str] = Counter()
        for validator, mmu, prefix in zip(self._raw.validators, self._mmus, _PREFIXES, strict=True):
            counts.update(mmu.counters())
            counts[f"{prefix}bitmap_misses"] = validator.bitmap_cache.misses
            for lookups, is_translated, access in product(range(5), (False, True), Access):
                if times := validator.outcomes[lookups][is_translated][access]:
                    for name, each in self._counted(lookups, is_translated, access).items():
                        counts[prefix + name] += times * each
        shown = nonzero(counts) | {"shootdowns": self._raw.paging.shootdowns}
        return super().counters() | dict(sorted(shown.items()))

    def meters(self) -> dict[str, Any]:
        meters = super().meters() | self._mmus[0].meters() | self._mmus[1].meters()
        meters["shootdowns"] = c.ffi.addressof(self._raw.paging, "shootdowns")
        for validator, prefix in zip(self._raw.validators, _PREFIXES, strict=True):
            meters[f"{prefix}bitmap_misses"] = c.ffi.addressof(validator.bitmap_cache, "misses")
        # The CPU validates each time that its TLBs miss.
        return meters | dict.fromkeys(_OF_A_VALIDATION, meters["tlb2_misses"])

    def describe(self) -> list[Table]:
        self.hardware.machine.call(c.paging_catch_up)
        in_use = self._raw.paging.mmu - self._raw.paging.mmus
        mmu = self._mmus[in_use]
        first = self._bitmap(in_use) if self._variant == "bitmap" else self._avc(mmu)
        return [first, mmu.describe_walk("Last walk"), mmu.describe_tlbs("TLB")]

    def _avc(self, mmu: Mmu) -> Table:
        avc = mmu.raw.walker.cache
        blocks: list[tuple[str, ...]] = [
            (str(block % avc.sets), f"{block * c.WALK_BLOCK:#x}") for _, block in keys_in(avc)
        ]
        return Table("Access validation cache", ("set", "table block"), blocks)

    def _bitmap(self, in_use: int) -> Table:
        rows: list[tuple[str, ...]] = []
        for domain, word in keys_in(self._raw.validators[in_use].bitmap_cache):
            bits = self.hardware.tables.peek(self._operation("bitmap", domain) + 8 * word, 8)
            letters = "".join("-rw"[bits >> 2 * at & 3] for at in range(c.PAGES_PER_WORD))
            rows.append((str(domain), f"{word * c.PAGES_PER_WORD * PAGE:#x}", letters))
        return Table("Bitmap cache", ("domain", "first page", "permissions"), rows)
