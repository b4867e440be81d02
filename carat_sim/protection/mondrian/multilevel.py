"""The multi-level permissions table (section 3.4), with vectors or with mini-SST entries.

    address   | 31..22 root | 21..12 mid | 11..6 leaf | 5..0 within sixteen words |

With vectors, a leaf is sixteen permissions, and an upper entry is a pointer or (top bit set) eight.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from carat_sim.machine.pointers import Access
from carat_sim.protection.mondrian import entries
from carat_sim.protection.mondrian.entries import PAYLOAD, SUB_BLOCKS, Segment
from carat_sim.protection.mondrian.supervisor import LIMIT, UserSegments
from carat_sim.protection.tables import TableMemory

_OWNS = (1 << 22, 1 << 12, 1 << 6)  # the bytes that an entry of each level owns
_COUNTS = (1024, 1024, 64)
_LEAF = 2


def _pointer(kind: int, address: int) -> int:
    return kind << 30 | address >> 2


def _target(entry: int) -> int:
    return (entry & PAYLOAD) << 2


def _permissions(segments: list[Segment], sub_block: int) -> list[Access]:
    return [each.permission for each in segments for _ in range(each.start, each.end, sub_block)]


class MultilevelTable(ABC):
    """A zero word is an entry with no permissions, in either format."""

    overlap = 0  # how many entries away an entry can describe

    def __init__(self, memory: TableMemory) -> None:
        self._memory = memory
        self._root = memory.allocate(4 * _COUNTS[0])

    @abstractmethod
    def _encode(self, segments: UserSegments, level: int, base: int) -> int | None:
        """The entry for a range, or None if it needs a table below it."""

    @abstractmethod
    def _decode(self, entry: int, level: int, base: int) -> tuple[str, list[Segment]]: ...

    def _is_table(self, entry: int, level: int) -> bool:
        return level < _LEAF and entry != 0 and entry >> 30 == entries.TABLE

    def _release(self, entry: int, level: int) -> None:
        if self._is_table(entry, level):
            for inner in self._memory.read_all(_target(entry), 4, _COUNTS[level + 1]):
                self._release(inner, level + 1)
            self._memory.free(_target(entry), 4 * _COUNTS[level + 1])

    def lookup(self, address: int) -> tuple[str, list[Segment]]:
        read = self._memory.read
        level, entry = 0, read(self._root + address // _OWNS[0] * 4, 4)
        while 0 < entry <= PAYLOAD and level < _LEAF:  # it points to a table
            level += 1
            entry = read((entry + address // _OWNS[level] % _COUNTS[level]) * 4, 4)
        base = address & -_OWNS[level]
        if not entry:
            return "empty", [Segment(base, base + _OWNS[level], Access.NONE)]
        return self._decode(entry, level, base)

    def update(self, segments: UserSegments, start: int, end: int) -> None:
        self._update(segments, self._root, 0, 0, start, end)

    def _update(
        self, segments: UserSegments, table: int, level: int, origin: int, start: int, end: int
    ) -> None:
        owns, margin = _OWNS[level], self.overlap * _OWNS[level]
        low, high = max(origin, start - margin), min(origin + owns * _COUNTS[level], end + margin)
        for base in range(low & -owns, high, owns):
            slot = table + 4 * ((base - origin) // owns)
            old = self._memory.read(slot, 4, "update_refs")
            is_neighbour = end <= base or base + owns <= start
            if is_neighbour and not old:
                continue
            new = (
                None
                if is_neighbour and self._is_table(old, level)
                else self._encode(segments, level, base)
            )
            if new is not None:
                self._release(old, level)
            elif self._is_table(new := old, level):
                self._update(segments, _target(old), level + 1, base, start, end)
            else:
                self._release(old, level)
                new = _pointer(entries.TABLE, self._memory.allocate(4 * _COUNTS[level + 1]))
                for each in segments.within(base, base + owns):
                    if each.permission:
                        self._update(segments, _target(new), level + 1, base, each.start, each.end)
            if new != old:
                self._memory.write(slot, 4, new)


class VectorTable(MultilevelTable):
    @staticmethod
    def _count(level: int) -> int:
        return 16 if level == _LEAF else 8

    def _encode(self, segments: UserSegments, level: int, base: int) -> int | None:
        sub_block = _OWNS[level] // self._count(level)
        inside = segments.within(base, base + _OWNS[level], self._count(level))
        if any(each.end % sub_block for each in inside):
            return None
        bits = entries.encode_vector(_permissions(inside, sub_block))
        return bits and bits | (level < _LEAF) << 31

    def _decode(self, entry: int, level: int, base: int) -> tuple[str, list[Segment]]:
        count = self._count(level)
        return "vector", entries.decode_vector(entry, base, _OWNS[level] // count, count)


class MiniSstTable(MultilevelTable):
    overlap = 2

    def _encode(self, segments: UserSegments, level: int, base: int) -> int | None:
        sub_block, end = _OWNS[level] // SUB_BLOCKS, base + _OWNS[level]
        inside = segments.within(base, end, SUB_BLOCKS)
        if len(inside) == 1 and not inside[0].permission:
            return 0
        is_aligned = not any(each.end % sub_block for each in inside)
        if any(each.shift for each in inside):
            if level < _LEAF and not (is_aligned and len(inside) <= 4):
                return None
            return self._store(entries.RECORD, entries.encode_record(inside, base, sub_block))
        if not is_aligned:
            return None
        if len(inside) > 4:
            return self._store(
                entries.VECTOR, [entries.encode_vector(_permissions(inside, sub_block))]
            )
        scaled = [
            Segment(
                (each.start - base) // sub_block, (each.end - base) // sub_block, each.permission
            )
            for each in inside
        ]
        back = min((base - segments.around(base).start) // sub_block, entries.MAX_BACK)
        forward = min(
            (min(segments.around(end - 1).end, LIMIT) - end) // sub_block, entries.MAX_FORWARD
        )
        scaled[0] = scaled[0]._replace(start=-back)
        scaled[-1] = scaled[-1]._replace(end=SUB_BLOCKS + forward)
        return entries.MINI_SST << 30 | entries.encode_mini_sst(scaled)

    def _store(self, kind: int, words: list[int]) -> int:
        address = self._memory.allocate(4 * len(words))
        for index, word in enumerate(words):
            self._memory.write(address + 4 * index, 4, word)
        return _pointer(kind, address)

    def _decode(self, entry: int, level: int, base: int) -> tuple[str, list[Segment]]:
        sub_block, kind = _OWNS[level] // SUB_BLOCKS, entry >> 30
        if kind == entries.MINI_SST:
            return "mini-SST", entries.decode_mini_sst(entry, base, sub_block)
        if kind == entries.VECTOR:
            bits = self._memory.read(_target(entry), 4)
            return "escape to vector", entries.decode_vector(bits, base, sub_block, SUB_BLOCKS)
        words = [self._memory.read(_target(entry) + 4 * i, 4) for i in range(entries.RECORD_WORDS)]
        return "translation", entries.decode_record(words, base, sub_block)

    def _release(self, entry: int, level: int) -> None:
        if size := {entries.VECTOR: 4, entries.RECORD: 4 * entries.RECORD_WORDS}.get(entry >> 30):
            self._memory.free(_target(entry), size)
        super()._release(entry, level)
