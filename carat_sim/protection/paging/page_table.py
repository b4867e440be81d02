"""The four-level x86-64 page table, with DVM's permission entries as an option.

    address      | 47..39 level 4 | 38..30 level 3 | 29..21 level 2 | 20..12 level 1 | offset |
    an entry     | 51..12 frame or table | 9 permission entry | 7 large | 1 writable | 0 present |
    with bit 9   | 43..12 sixteen 2-bit permissions, one for each sixteenth of its range |

A permission entry (DVM section 4.1.1) says that whatever it permits is at its own address, so it
replaces a whole subtree. Entries split and merge as permissions change.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import groupby

from carat_sim.machine.pointers import PAGE, Access
from carat_sim.protection.tables import TableMemory

PRESENT, WRITABLE, LARGE, PERMISSIONS = 1, 1 << 1, 1 << 7, 1 << 9
FRAME = (1 << 52) - PAGE
LEVELS, ENTRIES, FIELDS = 4, 512, 16
ADDRESS_LIMIT = 1 << 48


def span(level: int) -> int:
    """The bytes that one entry of a level covers."""
    return PAGE << 9 * (level - 1)


def slot_of(table: int, level: int, address: int) -> int:
    return table + 8 * (address // span(level) % ENTRIES)


def is_table(entry: int, level: int) -> bool:
    return level > 1 and entry & (PRESENT | LARGE | PERMISSIONS) == PRESENT


def leaf_entry(physical: int, permission: Access, level: int) -> int:
    flags = PRESENT | WRITABLE * (permission == Access.WRITE) | LARGE * (level > 1)
    return physical | flags if permission else 0


def permission_entry(fields: list[Access]) -> int:
    packed = sum(permission << 2 * index for index, permission in enumerate(fields))
    return packed << 12 | PERMISSIONS | PRESENT if packed else 0


def fields_of(entry: int) -> list[Access]:
    return [Access(entry >> 12 + 2 * index & 3) for index in range(FIELDS)]


@lru_cache(maxsize=1024)
def _runs_of_fields(entry: int) -> list[tuple[int, int, Access]]:
    """For each field, the run of equal fields that it is in."""
    runs: list[tuple[int, int, Access]] = []
    for permission, equal in groupby(fields_of(entry)):
        count = len(list(equal))
        runs += [(len(runs), len(runs) + count, permission)] * count
    return runs


def decode(entry: int, level: int, address: int) -> tuple[int, int, Access, int]:
    """What a leaf says around an address: start, end, permission and shift."""
    if entry & PERMISSIONS:
        size, fields = span(level) // FIELDS, _runs_of_fields(entry)
        first, last, permission = fields[address // size % FIELDS]
        base = address & -span(level)
        return base + first * size, base + last * size, permission, 0
    start = address & -span(level)
    permission = Access((entry & PRESENT) + bool(entry & WRITABLE))
    return start, start + span(level), permission, (entry & FRAME) - start


class PageTable:
    def __init__(self, memory: TableMemory, largest: int = PAGE, permissions: bool = False) -> None:
        self.root = memory.allocate(PAGE)
        self._memory = memory
        self._largest = largest
        self._uses_permission_entries = permissions
        # Of the last change: the entries that it wrote or freed, and if any had been present.
        self.changed: list[int] = []
        self.was_visible = False

    def set(self, start: int, end: int, permission: Access, shift: int) -> None:
        self.changed, self.was_visible = [], False
        if start < (end := min(end, ADDRESS_LIMIT)):
            self._set(self.root, LEVELS, start, end, permission, shift)

    def _set(
        self, table: int, level: int, start: int, end: int, permission: Access, shift: int
    ) -> None:
        for base in range(start & -span(level), end, span(level)):
            slot = slot_of(table, level, base)
            old = self._memory.read(slot, 8, "update_refs")
            low, high = max(start, base), min(end, base + span(level))
            new = self._in_one_entry(old, level, low, high, permission, shift)
            if new is None:
                child = old & FRAME if is_table(old, level) else self._split(old, level, base)
                self._set(child, level - 1, low, high, permission, shift)
                may_merge = not permission or (self._uses_permission_entries and not shift)
                new = self._merged(child, level, base, low) if may_merge else None
                if new is None:
                    new = child | WRITABLE | PRESENT
                else:
                    self._free(child, 1)  # its entries are leaves, or they would not have merged
            elif is_table(old, level):
                self._free(old & FRAME, level - 1)
            if new != old:
                self._memory.write(slot, 8, new)
                self.changed.append(slot)
                self.was_visible |= bool(old)

    def _in_one_entry(
        self, old: int, level: int, low: int, high: int, permission: Access, shift: int
    ) -> int | None:
        """The entry after the change, if it needs no table below it."""
        whole, field = high - low == span(level), span(level) // FIELDS
        if not permission and (whole or not old):
            return 0
        if self._uses_permission_entries and level > 1 and not (shift and permission):
            if (low | high) % field or not (whole or not old or old & PERMISSIONS):
                return None
            fields, first = fields_of(0 if whole else old), low // field % FIELDS
            fields[first : first + (high - low) // field] = [permission] * ((high - low) // field)
            return permission_entry(fields)
        if whole and span(level) <= self._largest and shift % span(level) == 0:
            return leaf_entry(low + shift, permission, level)
        return None

    def _split(self, old: int, level: int, base: int) -> int:
        """A table that says what one leaf said."""
        child = self._memory.allocate(PAGE)
        for index in range(ENTRIES if old else 0):
            address = base + index * span(level - 1)
            _, _, permission, shift = decode(old, level, address)
            if permission:
                as_fields = old & PERMISSIONS and level > 2
                entry = (
                    permission_entry([permission] * FIELDS)
                    if as_fields
                    else leaf_entry(address + shift, permission, level - 1)
                )
                self._memory.write(child + 8 * index, 8, entry)
        return child

    def _merged(self, child: int, level: int, base: int, changed: int) -> int | None:
        """One entry that says what a whole table says, if there is one."""
        fields, count, size = [Access.NONE] * FIELDS, ENTRIES // FIELDS, span(level - 1)
        for step in range(FIELDS):  # from the part that changed, which most often rules it out
            field = ((changed - base) // (count * size) + step) % FIELDS
            start = base + field * count * size
            entries = self._memory.read_all(child + 8 * field * count, 8, count)
            if self._uses_permission_entries:
                fields[field] = decode(entries[0], level - 1, start)[2]
            if level > 2:
                uniform = [permission_entry([fields[field]] * FIELDS)] * count
            else:
                uniform = [leaf_entry(start + i * size, fields[field], 1) for i in range(count)]
            if entries != uniform:
                return None
        return permission_entry(fields)

    def _free(self, table: int, level: int) -> None:
        for entry in self._memory.read_all(table, 8, ENTRIES) if level > 1 else ():
            if is_table(entry, level):
                self._free(entry & FRAME, level - 1)
        self.changed += range(table, table + PAGE, 64)
        self._memory.free(table, PAGE)


def describe_entry(entry: int, level: int) -> str:
    if entry & PERMISSIONS:
        return "permissions " + "".join("-rw"[each] for each in fields_of(entry))
    if is_table(entry, level):
        return f"table {entry & FRAME:#x}"
    return f"frame {entry & FRAME:#x} {decode(entry, level, 0)[2].label}" if entry else "absent"
