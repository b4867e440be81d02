"""The formats of page table, as parts that any scheme can hold. Each is one C file beside this."""

from __future__ import annotations

from typing import Any, NamedTuple

from carat_sim.config import format_size
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import ADDRESSES, Hardware
from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.state import State

_ENTRY_BITS = 3  # an entry has 8 bytes
_MOST_BITS, _MOST_SHIFT, _LARGEST_TABLE = 48, 60, 256 << 20
_ROOM = 8  # a small address space has this many times the memory, for swap and for stacks
_FIELDS = 16


class Mapping(NamedTuple):
    """`address + shift` is physical, for each address in [start, end)."""

    start: int
    end: int
    shift: int
    permission: int  # an `Access`; with NONE, the rest means nothing


class Step(NamedTuple):
    level: int
    slot: int  # where the entry is, in the tables' memory
    entry: int


def _bits(size: int) -> int:
    return (size - 1).bit_length()


def _least_bits(hardware: Hardware) -> int:
    """Of an address space that has room for all of memory and swap, and for some stacks."""
    return _bits(_ROOM * max(hardware.memory_size, hardware.settings.number("kernel.stack_limit")))


def _addresses(hardware: Hardware, bits: int) -> range:
    """Those that the kernel is to hand out. They are above any physical one."""
    if bits >= _bits(ADDRESSES.stop):
        return ADDRESSES
    return range(1 << _bits(hardware.memory_size), 1 << bits)


class PageTable:
    """The tables of all domains, in the counted memory of `hardware.tables`."""

    addresses = ADDRESSES

    def __init__(self, state: State, memory: TableMemory, format_: str, page: int) -> None:
        self.memory, self._state = memory, state
        self.raw = raw = state.take("PageTable")
        for operation in ("walk", "set", "explain"):
            setattr(raw, operation, getattr(c, f"{format_}_{operation}"))
        raw.memory, raw.page, raw.largest, raw.limit = memory.raw, page, page, 1 << _MOST_BITS
        self._walkers: list[Any] = []
        self._walker: Any = None  # for `steps`

    def attach(self, walker: Any) -> None:
        """From now on, a change to an entry takes it out of this walker's cache."""
        self._walkers.append(walker)
        self.raw.walkers = self._state.take("Walker *", len(self._walkers))
        self.raw.walker_count = len(self._walkers)
        for at, each in enumerate(self._walkers):
            self.raw.walkers[at] = each

    def set(self, domain: int, start: int, end: int, permission: Access, shift: int) -> bool:
        """Map whole pages. Says whether that changed an entry which a TLB may hold."""
        c.page_table_set(self.raw, domain, (start, end, shift, permission))
        return bool(self.raw.was_visible)

    def steps(self, domain: int, address: int) -> list[Step]:
        """What a walk would read."""
        self.peek(domain, address)
        walked = self._walker.steps[0 : self._walker.step_count]
        return [Step(each.level, each.slot, each.entry) for each in walked]

    def peek(self, domain: int, address: int) -> Mapping | None:
        """What a walk would find. This counts nothing, and changes no cache."""
        if not self._walker:
            self._walker = self._state.take("Walker")
            self._walker.cache.sets, self._walker.kind = 1, c.OTHER_REFS
        raw, walker, memory = self.raw, self._walker, self.memory.raw
        kept, memory.caches, raw.locate = (memory.caches, raw.locate), c.ffi.NULL, c.ffi.NULL
        found = c.page_table_walk(raw, walker, domain, address)
        memory.caches, raw.locate = kept
        mapping = Mapping(found.start, found.end, found.shift, found.permission)
        return mapping if mapping.permission else None

    def root(self, domain: int) -> int:
        return int(c.page_table_root(self.raw, domain))

    def describe_entry(self, entry: int, level: int) -> str:
        return describe_entry(self.raw, entry, level)


def describe_entry(table: Any, entry: int, level: int) -> str:
    meaning = table.explain(table, entry, level)
    if meaning.kind == c.HAS_PERMISSIONS:
        fields = (meaning.target >> 2 * index & 3 for index in range(_FIELDS))
        return "permissions " + "".join("-rw"[each] for each in fields)
    words = {
        c.ABSENT: "absent",
        c.TO_TABLE: f"table {meaning.target:#x}",
        c.TO_NEXT: f"next {meaning.target:#x}",
        c.TO_FRAME: f"frame {meaning.target:#x} {Access(meaning.permission).label}",
    }
    return words[meaning.kind]


class RadixTable(PageTable):
    """A tree. Each table fills a page, unless so few levels need larger ones to cover memory."""

    def __init__(self, hardware: Hardware, levels: int | None = None) -> None:
        super().__init__(hardware.machine.state, hardware.tables, "radix", hardware.page)
        offset_bits = _bits(hardware.page)
        index_bits = offset_bits - _ENTRY_BITS
        needed = _least_bits(hardware) - offset_bits
        if levels is None:
            wanted = needed if hardware.page < PAGE else _bits(ADDRESSES.stop) - offset_bits
            levels = -(-wanted // index_bits)
        most = min(c.MOST_LEVELS, (_MOST_SHIFT - offset_bits) // index_bits + 1)
        if not 1 <= levels <= most:
            page = format_size(hardware.page)
            raise UsageError(f"with pages of {page}, paging.levels must be from 1 to {most}")
        index_bits = max(index_bits, -(-needed // levels))
        if (size := 8 << index_bits) > _LARGEST_TABLE:
            raise UsageError(
                f"each page table would take {format_size(size)}: "
                "use more paging.levels, a larger machine.page, or less --memory"
            )
        bits = min(offset_bits + levels * index_bits, _MOST_BITS)
        self.raw.levels, self.raw.index_bits, self.raw.limit = levels, index_bits, 1 << bits
        self.addresses = _addresses(hardware, bits)

    def span(self, level: int) -> int:
        """The bytes that one entry of a level covers."""
        return int(self.raw.page << self.raw.index_bits * (level - 1))


class HashedTable(PageTable):
    """It has a bucket for each frame, unless it is told how many."""

    def __init__(self, hardware: Hardware, buckets: int | None = None) -> None:
        super().__init__(hardware.machine.state, hardware.tables, "hashed", hardware.page)
        self.raw.index_bits = _bits(buckets or hardware.memory_size // hardware.page)
        if (size := 8 << self.raw.index_bits) > _LARGEST_TABLE:
            raise UsageError(f"the hashed table would take {format_size(size)}: use fewer buckets")
        if hardware.page < PAGE:
            self.addresses = _addresses(hardware, _least_bits(hardware))


def x86_table(largest: int = PAGE, has_permission_entries: bool = False) -> PageTable:
    """One that is part of no machine, for quizzes and worked examples."""
    state = State()
    table = PageTable(state, TableMemory(state), "radix", PAGE)
    table.raw.levels, table.raw.index_bits, table.raw.largest = 4, 9, largest
    table.raw.has_permission_entries = has_permission_entries
    return table
