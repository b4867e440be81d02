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

from carat_sim.config import Setting
from carat_sim.hardware.backend import ACCELERATOR, Hardware, Table, nonzero, price
from carat_sim.hardware.caches import Meters, build_cache, cache_settings, keys_in, merged, read
from carat_sim.hardware.translation.backend import Mmu, MmuBackend
from carat_sim.hardware.translation.page_table import RadixTable
from carat_sim.hardware.translation.parts import Tlb
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.schemes.dvm.mapping import IdentityMapping

_OF_A_VALIDATION = (
    "validations",
    "translated",
    "bitmap_lookups",
    "avc_waits",
    "preloads",
    "squashes",
)


class Dvm(MmuBackend):
    name = prefix = "dvm"
    summary = "Identity mapping, with permission entries in place of most of the page table"
    unit = "permission entry"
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
        *price("avc_lookups", 0, 2, "an AVC look-up"),
        *price("avc_waits", 1, 0, "an AVC look-up that no preload hides"),
        *price("squashes", 4, 100, "a preload that was wrong"),
        *price("bitmap_lookups", 1, 2, "a look-up in the bitmap's cache"),
    )

    def __init__(self, hardware: Hardware) -> None:
        machine, settings = hardware.machine, hardware.settings
        self._variant = settings["dvm.variant"]
        has_bitmap = self._variant == "bitmap"
        table = RadixTable(hardware, levels=4)
        table.raw.has_permission_entries = not has_bitmap
        super().__init__(hardware, table, "paging.pwc" if has_bitmap else "dvm.avc", ())
        maps_stacks = settings["dvm.stacks"] == "identity"
        self.mapping = IdentityMapping(memory_size=hardware.memory_size, maps_stacks=maps_stacks)
        self._raw = raw = self.own_state("Dvm")
        raw.has_bitmap = has_bitmap
        raw.validators = machine.state.take("Validator", len(self.mmus))
        self._prefixes = [""] * hardware.cores + [ACCELERATOR]
        for number, (mmu, prefix) in enumerate(zip(self.mmus, self._prefixes, strict=True)):
            mmu.walker.raw.keeps_leaves = not has_bitmap
            stream = f"{prefix}bitmap" if prefix or not number else f"bitmap of core {number}"
            build_cache(
                raw.validators[number].bitmap_cache, machine, settings, "dvm.bitmap", stream
            )
        self._fallback = Tlb(hardware, "dvm.tlb", name=f"{ACCELERATOR}tlb")
        raw.fallback = self._fallback.raw
        self._has_cache = settings.number("dvm.bitmap_entries" if has_bitmap else "dvm.avc_entries")
        self.walk_with(c.dvm_validate_by_bitmap if has_bitmap else c.dvm_validate_by_entries)

    def _counted(self, lookups: int, is_translated: bool, access: Access) -> dict[str, int]:
        """What one validation with this outcome adds to each counter."""
        counts = {"validations": 1, "translated": int(is_translated)}
        lookups = lookups if self._has_cache else 0
        if self._variant == "bitmap":
            return counts | {"bitmap_lookups": lookups}
        counts["avc_waits"] = lookups
        if self._variant == "pe-preload" and access == Access.READ:
            counts |= {"preloads": 1, "squashes": int(is_translated)}
            counts["avc_waits"] = lookups if is_translated else 0
        return counts

    def _own_meters(self) -> Meters:
        caches = (self._raw.validators[number].bitmap_cache for number in range(len(self.mmus)))
        misses = (
            {f"{prefix}bitmap_misses": [c.ffi.addressof(cache, "misses")]}
            for prefix, cache in zip(self._prefixes, caches, strict=True)
        )
        return merged([self._fallback.meters(), *misses])

    def counters(self) -> dict[str, int]:
        counts = Counter(read(self._own_meters()))
        for number, prefix in enumerate(self._prefixes):
            outcomes = self._raw.validators[number].outcomes
            for lookups, is_translated, access in product(range(5), (False, True), Access):
                if times := outcomes[lookups][is_translated][access]:
                    for name, each in self._counted(lookups, is_translated, access).items():
                        counts[prefix + name] += times * each
        return super().counters() | nonzero(counts)

    def meters(self) -> Meters:
        meters = super().meters() | self._own_meters()
        walks = [c.ffi.addressof(each.walker.raw, "walks") for each in self.mmus[:-1]]
        # The CPU validates each time that its TLBs miss.
        validations = meters["tlb2_misses"] if self._variant == "bitmap" else walks
        return meters | dict.fromkeys(_OF_A_VALIDATION, validations)

    def describe(self) -> list[Table]:
        mmu, number = self.mmu, self.mmus.index(self.mmu)
        first = self._bitmap(number) if self._variant == "bitmap" else self._avc(mmu)
        tlb = mmu.describe("TLB")
        if number == self.hardware.cores:
            tlb = tlb._replace(rows=[("1", *row) for row in self._fallback.rows()])
        return [first, mmu.walker.describe("Last walk"), tlb]

    def _avc(self, mmu: Mmu) -> Table:
        avc = mmu.walker.raw.cache
        blocks: list[tuple[str, ...]] = [
            (str(block % avc.sets), f"{block * c.WALK_BLOCK:#x}") for _, block in keys_in(avc)
        ]
        return Table("Access validation cache", ("set", "table block"), blocks)

    def _bitmap(self, in_use: int) -> Table:
        rows: list[tuple[str, ...]] = []
        for domain, word in keys_in(self._raw.validators[in_use].bitmap_cache):
            bits = self.hardware.tables.peek(self.call("bitmap", domain) + 8 * word, 8)
            letters = "".join("-rw"[bits >> 2 * at & 3] for at in range(c.PAGES_PER_WORD))
            rows.append((str(domain), f"{word * c.PAGES_PER_WORD * PAGE:#x}", letters))
        return Table("Bitmap cache", ("domain", "first page", "permissions"), rows)
