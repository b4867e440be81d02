"""The tests of lab 7."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.backends import Access, Denied, Hardware, Reach, Table
from exercises.kit import (
    PAGE,
    Lab,
    Programs,
    Property,
    RegionBackend,
    Run,
    Wrong,
    shaped,
    student,
)

Mapping = tuple[int, int, int, bool]
Tlb = list[tuple[int, Mapping]]
_SIZES = (1 << 12, 1 << 21, 1 << 30, 1 << 39)


def _map(memory: dict[int, int], root: int, address: int, level: int, entry: int) -> None:
    table = root
    for size in _SIZES[:level:-1]:
        slot = table + 8 * (address // size % 512)
        memory.setdefault(slot, (root // PAGE + len(memory) + 1) << 10 | 1)
        table = memory[slot] >> 10 << 12
    memory[table + 8 * (address // _SIZES[level] % 512)] = entry


def _walk_case(is_plain: bool, random: Random) -> tuple[Any, ...]:
    """The entries on one path. They go on below an entry that is not valid, to tempt a walker."""
    level = 0 if is_plain else random.randint(0, 3)
    size = _SIZES[level]
    flags = random.choice([3, 7] if is_plain else [3, 7, 5, 3, 7, 6, 2, 1])
    start = sum(each * random.choice([0, 1, 256, 511]) for each in _SIZES[level:])
    frame = size * random.randint(1, 99)
    address = start + random.choice([0, size - 1, size])
    memory = dict[int, int]()
    root = PAGE * random.randint(1, 3)
    _map(memory, root, start, level, frame >> 2 | flags)
    is_mapped = flags in (3, 5, 7) and address < start + size
    if not is_plain and level < 3 and random.random() < 0.3:
        slot = random.choice(list(memory)[:-1])
        is_mapped = False
        memory[slot] += random.choice([0, 0, 2, 6]) - 1
    unused = random.choice([0, 8, 512, 1016])
    memory = {slot: entry | unused for slot, entry in memory.items()}
    return memory, root, address % (1 << 48), (start, frame, size, flags > 3) if is_mapped else None


def walks(memory: dict[int, int], root: int, address: int, expected: Mapping | None) -> None:
    reads: list[int] = []

    def read(slot: int) -> int:
        reads.append(slot)
        return memory.get(slot, 0)

    answer = student("walk", read, root, address)
    if answer != expected:
        raise Wrong(f"you read {reads} and returned {answer}, not {expected}")
    if len(reads) > 4:
        raise Wrong(f"you read {len(reads)} entries, but there are only four levels")


def _tlb_case(random: Random) -> tuple[Tlb, int, int, int]:
    pages = [(0, 1 << 30, PAGE, True), (PAGE, 1 << 31, PAGE, False), (1 << 21, 0, 1 << 21, True)]
    entries = [(p, page) for p in (1, 2, 3) for page in pages]
    capacity = random.randint(1, 8)
    tlb = random.sample(entries, random.choice([capacity, random.randint(0, capacity)]))
    addresses = 0, PAGE - 1, PAGE, 2 * PAGE, (1 << 21) - 1, 3 << 20, (1 << 22) - 1, 1 << 22
    return tlb, capacity, random.randint(1, 3), random.choice(addresses)


def caches(tlb: Tlb, capacity: int, process: int, address: int) -> None:
    hits = [(p, m) for p, m in tlb if p == process and address in range(m[0], m[0] + m[2])]
    expected = hits[0][1] if hits else None, sorted(tlb, key=hits.__contains__)
    if (answer := student("lookup", tlb, process, address)) != expected:
        why = "a hit, which becomes the most recent" if hits else "a miss, which changes nothing"
        raise Wrong(f"lookup returned {answer}, not {expected}: this is {why}")
    page = address & -PAGE, 0, PAGE, True
    after = [*tlb, (process, page)][-capacity:]
    if not hits and (answer := student("fill", tlb, capacity, process, page)) != after:
        raise Wrong(f"fill returned {answer}, not {after}: only a full TLB loses its least recent")


class Mmu(RegionBackend):
    moves_by, granule = "remapping", PAGE

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.tables: dict[int, dict[int, int]] = {}
        self.tlb: Tlb = []

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        for page in range(start, end, PAGE):
            entry = (page + shift) >> 2 | (0, 3, 7)[permission]
            _map(self.tables.setdefault(domain, {}), PAGE, page, 0, entry)
        self.tlb = [(p, m) for p, m in self.tlb if p != domain or not start <= m[0] < end]

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        memory = self.tables.get(self.domain, {})
        with shaped(
            "a mapping and a TLB", answer := student("lookup", self.tlb, self.domain, address)
        ):
            mapping, self.tlb = answer
            if not mapping and (
                mapping := student("walk", lambda a: memory.get(a, 0), PAGE, address)
            ):
                self.tlb = student("fill", self.tlb, 4, self.domain, mapping)
            if not mapping or (access == Access.WRITE and not mapping[3]):
                raise Denied(address, size, access, "your MMU found no page that allows it")
            return Reach(mapping[0], mapping[0] + mapping[2], mapping[1] - mapping[0])

    def describe(self) -> list[Table]:
        rows: list[tuple[str, ...]] = [(str(p), hex(m[0]), hex(m[1])) for p, m in self.tlb]
        return [Table("Your TLB, least recent first", ("process", "virtual", "physical"), rows)]


_RUNS = [
    Run(name, (f"example:{name}",), Config(backend=f"{__file__}:Mmu", move_every=40))
    for name in ("list", "ring")
]
LAB = Lab(
    7,
    "A page walk and a TLB",
    hints=(
        "At level n, a page is 1 << (12 + 9 * (n - 1)) bytes, and the index is address // that % "
        "512.",
        "The entry is at table + 8 * index, and (entry >> 10) << 12 is where it points.",
        "Test the valid bit first, then read or write. A mapping starts where its page does.",
    ),
    tests=(
        Property("small pages", 3, partial(_walk_case, True), walks),
        Property("large and missing pages", 2, partial(_walk_case, False), walks),
        Property("the TLB", 3, _tlb_case, caches),
        Programs("real programs", 2, _RUNS, {"backend": "paging"}, needs=3),
    ),
    runs=_RUNS,
)
