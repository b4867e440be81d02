"""A page table on its own, and its entries in words. `page_table.h` draws them."""

from __future__ import annotations

from typing import Any

from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, WORD, Access
from carat_sim.machine.state import State

LEVELS, FIELDS = 4, 16
FRAME = (1 << 52) - PAGE


def span(level: int) -> int:
    """The bytes that one entry of a level covers."""
    return PAGE << 9 * (level - 1)


def slot_of(table: int, level: int, address: int) -> int:
    return table + 8 * (address // span(level) % int(c.ENTRIES))


def describe_entry(entry: int, level: int) -> str:
    if entry & c.PERMISSIONS:
        fields = (entry >> 12 + 2 * index & 3 for index in range(FIELDS))
        return "permissions " + "".join("-rw"[each] for each in fields)
    if c.page_is_table(entry, level):
        return f"table {entry & FRAME:#x}"
    permission = Access(c.page_decode(entry, level, 0).permission)
    return f"frame {entry & FRAME:#x} {permission.label}" if entry else "absent"


def fill_in(table: Any, memory: TableMemory, largest: int, has_permission_entries: bool) -> None:
    table.memory, table.largest = memory.raw, largest
    table.has_permission_entries = has_permission_entries


class PageTable:
    """For quizzes and worked examples."""

    def __init__(self, largest: int = PAGE, has_permission_entries: bool = False) -> None:
        self._state = State()
        self.memory = TableMemory(self._state)
        self._raw = self._state.take("PageTable")
        fill_in(self._raw, self.memory, largest, has_permission_entries)
        self.root = self._raw.root = self.memory.allocate(PAGE)

    def set(self, start: int, end: int, permission: Access, shift: int) -> None:
        c.page_table_set(self._raw, start, end, permission, shift & WORD)

    def walk(self, address: int) -> list[tuple[int, int, int]]:
        """The level, slot and entry of each step."""
        steps, table = [], self.root
        for level in range(LEVELS, 0, -1):
            slot = slot_of(table, level, address)
            entry = self.memory.peek(slot, 8)
            steps.append((level, slot, entry))
            if not c.page_is_table(entry, level):
                break
            table = entry & FRAME
        return steps
