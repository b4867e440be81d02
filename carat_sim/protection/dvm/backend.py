"""Devirtualized memory (DVM section 4): most memory is at its own address, so just validate it.

| variant    | on each access                                                                  |
| pe         | walk the table of permission entries, through the access validation cache (AVC)  |
| pe-preload | the same, but a read starts at once, and is squashed if its page was elsewhere   |
| bitmap     | read two bits from a flat bitmap, through a cache; 00 means translate as usual   |
"""

from __future__ import annotations

from carat_sim.config import Setting
from carat_sim.machine.lines import page_cache
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.protection.backend import TABLE_PRICES, Backend, Hardware, Reach, Table, price
from carat_sim.protection.caches import Cache, cache_settings
from carat_sim.protection.paging.backend import PWC_SETTINGS
from carat_sim.protection.paging.mmu import ACCELERATOR, BLOCK, TLB_PRICES, Mapping, Walker, require
from carat_sim.protection.paging.page_table import PageTable
from carat_sim.protection.paging.tlbs import Tlbs
from carat_sim.protection.tables import tally

_PAGES_PER_WORD = 32  # of the bitmap


def _count(counts: dict[str, int], names: list[str]) -> None:
    for name in names:
        counts[name] += 1


class _Validator:
    """Permission entries and the AVC."""

    def __init__(self, hardware: Hardware, counts: dict[str, int], prefix: str) -> None:
        self.walker = Walker(hardware, counts, prefix, "dvm.avc", keeps_leaves=True)
        self._counts, self._prefix = counts, prefix
        self._preloads = hardware.settings["dvm.variant"] == "pe-preload"

    def check(self, table: PageTable, address: int, size: int, access: Access) -> Reach:
        mapping, steps = self.walker.walk(table, address), self.walker.last
        is_identity = bool(mapping.permission) and not mapping.shift
        if self._preloads and access == Access.READ:
            outcome = (
                ["preloads"]
                if is_identity
                else ["preloads", "squashes", *["avc_waits"] * len(steps)]
            )
        else:
            outcome = ["avc_waits"] * len(steps)
        names = [
            self._prefix + each
            for each in (*outcome, "validations", *["translated"] * (not is_identity))
        ]
        _count(self._counts, names)
        require(mapping.permission, address, size, access)
        if not all(hit for *_, hit in steps):  # a fill may have pushed out an earlier step's block
            return Reach(mapping.start, mapping.end, mapping.shift)
        tags = tuple({self.walker.cache.tag(slot // BLOCK) for _, slot, _, _ in steps})
        return Reach(
            mapping.start,
            mapping.end,
            mapping.shift,
            (*names, *[self.walker.lookups] * len(steps)),
            tags,
        )


class _BitmapUnit:
    """The bitmap's cache, and the TLB for pages that are not at their own address."""

    def __init__(self, hardware: Hardware, counts: dict[str, int], prefix: str) -> None:
        self.cache: Cache[int] = Cache(
            hardware.settings, "dvm.bitmap", hardware.random(f"{prefix}bitmap"), hardware.expire
        )
        self.walker = Walker(hardware, counts, prefix, "paging.pwc", keeps_leaves=False)
        unused = page_cache()  # the bitmap comes before this TLB
        self.tlb = Tlbs(hardware, prefix, ("dvm.tlb",), self.walker, unused, PAGE, hardware.expire)
        self._hardware, self._counts, self._prefix = hardware, counts, prefix
        self.stride = hardware.memory_size * self.cache.sets

    def key(self, word: int, domain: int) -> int:
        return domain * self.stride + word

    def check(
        self, bitmap: int, table: PageTable, domain: int, address: int, size: int, access: Access
    ) -> Reach:
        word, field = divmod(address // PAGE, _PAGES_PER_WORD)
        names, tags, bits = [f"{self._prefix}validations"], [], 0
        if address < self._hardware.memory_size:
            names.append(f"{self._prefix}bitmap_lookups")
            tags.append(self.cache.tag(key := self.key(word, domain)))
            if (cached := self.cache.get(key)) is None:
                self._counts[f"{self._prefix}bitmap_misses"] += 1
                cached = self._hardware.tables.read(
                    bitmap + 8 * word, 8, f"{self._prefix}walk_refs"
                )
                self.cache.put(key, cached)
            bits = cached >> 2 * field & 3
        names += [f"{self._prefix}translated"] * (not bits)
        _count(self._counts, names)
        if bits:
            page = Mapping(address & -PAGE, (address & -PAGE) + PAGE, Access(bits), 0)
            require(page.permission, address, size, access)
            return Reach(page.start, page.end, 0, tuple(names), tuple(tags))
        self.tlb.switch(domain, table)
        start, end, shift, _, _ = self.tlb.translate(address, size, access)
        repeat = (*names, f"{self._prefix}tlb_lookups")
        return Reach(start, end, shift, repeat, (*tags, self.tlb.first.tag(address // PAGE)))


class Dvm(Backend):
    name = "dvm"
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
        self._counts = tally()
        self._tables: dict[int, PageTable] = {}
        self._bitmaps: dict[int, int] = {}
        self._has_bitmap = hardware.settings["dvm.variant"] == "bitmap"
        kind = _BitmapUnit if self._has_bitmap else _Validator
        self._units = [kind(hardware, self._counts, prefix) for prefix in ("", ACCELERATOR)]
        self._domain, self._unit = 0, self._units[0]

    def _table(self, domain: int) -> PageTable:
        if domain not in self._tables:
            memory = self.hardware.tables
            self._tables[domain] = PageTable(memory, permissions=not self._has_bitmap)
            if self._has_bitmap:
                words = -(-self.hardware.memory_size // (PAGE * _PAGES_PER_WORD))
                self._bitmaps[domain] = memory.allocate(8 * words)
        return self._tables[domain]

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        (table := self._table(domain)).set(start, end, permission, shift)
        self._counts["shootdowns"] += table.was_visible
        for unit in self._units:
            unit.walker.drop(table.changed)
            if isinstance(unit, _BitmapUnit):
                unit.tlb.shoot_down(domain, start, end)
        if self._has_bitmap:
            self._mark(
                domain,
                start,
                min(end, self.hardware.memory_size),
                Access.NONE if shift else permission,
            )

    def _mark(self, domain: int, start: int, end: int, permission: Access) -> None:
        memory, first, last = self.hardware.tables, start // PAGE, end // PAGE
        for word in range(
            first // _PAGES_PER_WORD, -(-last // _PAGES_PER_WORD) if first < last else 0
        ):
            base, slot = word * _PAGES_PER_WORD, self._bitmaps[domain] + 8 * word
            mask = (1 << 2 * min(last - base, _PAGES_PER_WORD)) - (1 << 2 * max(first - base, 0))
            old = memory.read(slot, 8, "update_refs")
            memory.write(slot, 8, old & ~mask | mask & 0x5555_5555_5555_5555 * permission)
            for unit in self._units:
                assert isinstance(unit, _BitmapUnit)
                unit.cache.discard(unit.key(word, domain))

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        table, domain = self._table(self._domain), self._domain
        if isinstance(self._unit, _BitmapUnit):
            return self._unit.check(self._bitmaps[domain], table, domain, address, size, access)
        return self._unit.check(table, address, size, access)

    def switch(self, domain: int, accelerator: bool) -> None:
        self._domain, self._unit = domain, self._units[accelerator]

    def counters(self) -> dict[str, int]:
        counts = dict(self._counts)
        for unit in self._units:
            counts |= unit.tlb.counters() if isinstance(unit, _BitmapUnit) else {}
        return super().counters() | dict(sorted(counts.items()))

    def describe(self) -> list[Table]:
        unit = self._unit
        walk = unit.walker.describe("Last walk")
        if isinstance(unit, _Validator):
            blocks: list[tuple[str, ...]] = [
                (str(unit.walker.cache.tag(key)), f"{key * BLOCK:#x}")
                for key, _ in unit.walker.cache.items()
            ]
            return [Table("Access validation cache", ("set", "table block"), blocks), walk]
        words: list[tuple[str, ...]] = [
            (
                str(key // unit.stride),
                f"{key % unit.stride * _PAGES_PER_WORD * PAGE:#x}",
                "".join("-rw"[bits >> 2 * at & 3] for at in range(_PAGES_PER_WORD)),
            )
            for key, bits in unit.cache.items()
        ]
        return [
            Table("Bitmap cache", ("domain", "first page", "permissions"), words),
            unit.tlb.describe("TLB"),
            walk,
        ]
