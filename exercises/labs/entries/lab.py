"""The tests of lab 9."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from random import Random

from carat_sim import Config
from carat_sim.backends import Access, Table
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
from exercises.regions import coarsened

Regions = list[tuple[int, int, int]]
Node = int | list["Node"]
_INSIDE_A_FIELD = [
    (regions, 0, 64)
    for regions in (
        [(10, 12, 1)],
        [(0, 10, 2), (12, 64, 2)],
        [(0, 10, 2), (10, 12, 1), (12, 64, 2)],
    )
]
_ROOT = 8 * PAGE * 32**3


def _digits(entry: object) -> str:
    """An entry in base 4, which is its fields from left to right."""
    if not isinstance(entry, int) or not 0 <= entry < 1 << 16:
        raise Wrong(f"{entry!r} is not an entry of 16 bits")
    return "".join(str(int(f"{entry:016b}"[at : at + 2], 2)) for at in range(0, 16, 2))


def _any_entry(random: Random) -> tuple[int]:
    return (int("".join(random.choice("012") for _ in range(8)), 4),)


def _reading_case(random: Random) -> tuple[int, ...]:
    base = 8 * random.randint(0, 20)
    size = random.choice([8, 24, 64, 4096])
    return *_any_entry(random), base, size, base + random.randrange(size)


def reads(entry: int, base: int, size: int, address: int) -> None:
    field = (address - base) * 8 // size
    answer = student("permission_at", entry, base, size, address)
    if str(answer) != _digits(entry)[field]:
        raise Wrong(f"you said {answer}, but it is in field {field} of {_digits(entry)}")


def _regions_case(random: Random) -> tuple[Regions, int, int]:
    spots = (
        4 * random.randint(6, 18) + random.choice([0, 0, 0, 1]) for _ in range(random.randint(0, 5))
    )
    regions = [
        (low, high, random.choice([2, 2, 1, 0])) for low, high in pairwise(sorted(set(spots)))
    ]
    scale = random.choice([1, 1, 3])
    return (
        [(scale * a, scale * b, p) for a, b, p in regions if p],
        32 * scale,
        random.choice([32, 16]) * scale,
    )


def builds(regions: Regions, base: int, size: int) -> None:
    held = {at: str(level) for start, end, level in regions for at in range(start, end)}
    text = "".join(held.get(at, "0") for at in range(base, base + size))
    fields = [text[at : at + size // 8] for at in range(0, size, size // 8)]
    mixed = [number for number, field in enumerate(fields) if len(set(field)) > 1]
    answer = student("build", regions, base, size)
    if mixed and answer is not None:
        raise Wrong(f"you built an entry, but field {mixed[0]} is mixed: {' '.join(fields)}")
    if not mixed and (answer is None or _digits(answer) != text[:: size // 8]):
        made = answer if answer is None else f"the fields {_digits(answer)}"
        raise Wrong(f"you returned {made}, but the bytes, field by field, are {' '.join(fields)}")


def _split(entry: int) -> list[Node]:
    if not isinstance(table := student("split", entry), list) or len(table) != 32:
        raise Wrong("a table is a list of 32 entries")
    return table


def splits(entry: int) -> None:
    for number, child in enumerate(_split(entry)):
        if _digits(child) != _digits(entry)[number // 4] * 8:
            raise Wrong(
                f"entry {number} has the fields {_digits(child)}, but it lies in field "
                f"{number // 4} of {_digits(entry)}"
            )


class Tables(RegionBackend):
    granule = PAGE
    root: Node = 0

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        super().permit(domain, start, end, permission, shift)
        self.domain = domain
        self.root = self._changed(self.root, 0, _ROOT, start, end)

    def _changed(self, node: Node, base: int, size: int, start: int, end: int) -> Node:
        if end <= base or base + size <= start:
            return node
        pages = coarsened(self.regions, base, base + size, PAGE)
        entry = student("build", [(a, b, int(p)) for a, b, p in pages if p], base, size)
        if entry is not None or size == 8 * PAGE:
            return int(_digits(entry), 4)
        table = _split(node) if isinstance(node, int) else node
        size = size // 32
        return [self._changed(n, base + i * size, size, start, end) for i, n in enumerate(table)]

    def _leaves(self, node: Node, base: int, size: int) -> Iterator[tuple[int, int, int]]:
        if not isinstance(node, list):
            yield node, base, size
        for index, child in enumerate(node if isinstance(node, list) else ()):
            yield from self._leaves(child, base + index * size // 32, size // 32)

    def find(self, address: int, size: int, access: Access) -> tuple[int, int, int]:
        for leaf in self._leaves(self.root, 0, _ROOT):
            if 0 <= address - leaf[1] < leaf[2]:
                with shaped("a permission", answer := student("permission_at", *leaf, address)):
                    return address & -PAGE, (address & -PAGE) + PAGE, int(answer)
        return address, address + 1, 0

    def describe(self) -> list[Table]:
        leaves = self._leaves(self.root, 0, _ROOT)
        rows: list[tuple[str, ...]] = [(hex(b), hex(s), _digits(e)) for e, b, s in leaves if e]
        return [Table("Your entries", ("base", "size", "fields"), rows)]


_RUNS = [
    Run(name, (f"example:{name}",), Config(backend=f"{__file__}:Tables", move_every=40))
    for name in ("list", "ring")
]
LAB = Lab(
    9,
    "Build and split permission entries",
    hints=(
        "Field n is entry >> (14 - 2 * n) & 3.",
        "For each field, collect the permissions of the regions that overlap it, and add up the "
        "overlaps. If they come to less than the field, part of it has permission 0.",
        "A field is as large as four entries of the table, and each of those has 8 equal fields.",
    ),
    tests=(
        Property("reading", 2, _reading_case, reads),
        Property("building", 4, _regions_case, builds, 400, _INSIDE_A_FIELD),
        Property("splitting", 2, _any_entry, splits, 50),
        Programs("real programs", 2, _RUNS, {"backend": "dvm"}, needs=3),
    ),
    runs=_RUNS,
)
