"""The tests of lab 19."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.backends import Access, Backend, Denied, Hardware, Reach, Table
from exercises.kit import Lab, Programs, Property, Run, Wrong, shaped, student
from exercises.regions import RegionList

Segment = tuple[int, int, bool, bool]
Place = tuple[int, int]
_WINDOW = 1 << 20


def _address_case(may_grow_down: bool, random: Random) -> tuple[Any, ...]:
    table = {}
    for number in random.sample(range(5), random.randint(1, 3)):
        place = 0x1000 * random.randint(0, 99), random.choice([0x10, 0x100, 0x3000, _WINDOW])
        table[number] = *place, may_grow_down and random.random() < 0.7, random.random() < 0.7
    number = random.choice([*table, *table, random.randrange(5)])
    size = table[number][1] if number in table else 0x100
    offset = random.choice([0, 4, size - 1, size, -size - 1, -size, -4, -1]) % _WINDOW
    return table, number * _WINDOW + offset, random.random() < 0.5


def translates(table: dict[int, Segment], address: int, is_write: bool) -> None:
    expected, why = None, "it is in no segment"
    for number, (base, size, grows_down, is_writable) in table.items():
        first = (number + 1) * _WINDOW - size if grows_down else number * _WINDOW
        if address in range(first, first + size):
            why = f"segment {number} has the addresses {first:#x}..{first + size:#x}"
            if is_write and not is_writable:
                why += ", but is not writable"
            else:
                expected = base + address - first
    answer = student("translate", table, address, is_write)
    if answer != expected or isinstance(answer, bool):
        raise Wrong(f"for {address:#x} you returned {answer}, not {expected}: {why}")


def _fits(places: list[Place], number: int, start: int, size: int, memory: Place) -> bool:
    others = (place for index, place in enumerate(places) if index != number)
    is_clear = all(base + length <= start or start + size <= base for base, length in others)
    return memory[0] <= start <= memory[1] - size and is_clear


def _fewest_moves(
    places: list[Place], number: int, more: int, downwards: bool, memory: Place
) -> int | None:
    """By trying every place: 0, 1, 2 for any more than that, or None if there is no way."""
    base, size = places[number]
    if _fits(places, number, base - more * downwards, size + more, memory):
        return 0
    if any(_fits(places, number, start, size + more, memory) for start in range(*memory, 10)):
        return 1
    return 2 if sum(size for _, size in places) + more <= memory[1] - memory[0] else None


def _growth_case(wanted: tuple[int | None, ...], random: Random) -> tuple[Any, ...]:
    for _ in range(50):
        at = start = random.choice([0, 20])
        places = []
        for _ in range(random.randint(1, 5)):
            at += 10 * random.randint(0, 3)
            places.append((at, 10 * random.randint(1, 3)))
            at += places[-1][1]
        random.shuffle(places)
        growth = random.randrange(len(places)), 10 * random.randint(1, 6), random.random() < 0.5
        case = places, *growth, (start, at + 10 * random.randint(0, 4))
        if _fewest_moves(*case) in wanted:
            return case
    return [(0, 10)], 0, 10, False, (0, 20)


def makes_room(places: list[Place], number: int, more: int, downwards: bool, memory: Place) -> None:
    answer = student("make_room", places, number, more, downwards, memory)
    fewest = _fewest_moves(places, number, more, downwards, memory)
    if (answer is None) != (fewest is None):
        enough = "is not" if fewest is None else "is"
        raise Wrong(f"you returned {answer}, but there {enough} enough free memory")
    if answer is None:
        return
    now = list(places)
    with shaped("a list of (number, new base)", answer):
        for moved, base in answer:
            if moved < 0 or not _fits(now, moved, base, now[moved][1], memory):
                raise Wrong(f"the move {moved, base} of {answer} hits a segment, or leaves memory")
            now[moved] = base, now[moved][1]
        movers = [moved for moved, _ in answer]
    base, size = now[number]
    if not _fits(now, number, base - more * downwards, size + more, memory):
        side = "below" if downwards else "above"
        raise Wrong(f"after {answer}, the {more} bytes {side} segment {number} are not all free")
    if movers != {0: [], 1: [number]}.get(fewest or 0, list(dict.fromkeys(movers))):
        needed = ("nothing need move", "only that one need move", "none need move twice")
        raise Wrong(f"you made the moves {answer}, but {needed[fewest or 0]}")


class TheirHardware(Backend):
    """Each window of addresses has at most one segment. One that ends at its top grows down."""

    name, unit, moves_by = "your code", "segment", "relocating"

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.addresses = range(_WINDOW, 1 << 30, _WINDOW)
        self.regions = RegionList()
        self.shifts: dict[int, int] = {}

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        self.regions.set(start, end, permission)
        if permission:
            self.shifts[start // _WINDOW] = shift

    def switch(self, domain: int, accelerator: bool) -> None:
        """The programs have one process."""

    def _table(self) -> dict[int, Segment]:
        table = {}
        for start, end, permission in self.regions.runs():
            if permission:
                base = start + self.shifts[start // _WINDOW]
                flags = start % _WINDOW > 0, permission == Access.WRITE
                table[start // _WINDOW] = base, end - start, *flags
        return table

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        answer = student("translate", self._table(), address, access == Access.WRITE)
        if answer is None:
            raise Denied(address, size, access, "your hardware gave None")
        with shaped("an address or None", answer):
            return Reach(address, address + size, answer - address)

    def describe(self) -> list[Table]:
        rows: list[tuple[str, ...]] = [
            (str(number), hex(base), hex(size), "down" if grows_down else "up")
            for number, (base, size, grows_down, _) in self._table().items()
        ]
        return [Table("Your segments", ("segment", "base", "size", "grows"), rows)]


def hook(*arguments: Any) -> Any:
    return student("make_room", *arguments)


_MACHINE = {"kernel.stack_limit": _WINDOW}
_ON_THEIRS = Config(
    backend=f"{__file__}:TheirHardware", memory="1M", move_every=40, settings=_MACHINE
)
_WITH_THEIRS = Config(
    backend="segments", memory="768K", settings={"kernel.grower": f"{__file__}:hook"}
)
_RUNS = [
    Run("list", ("example:list",), _ON_THEIRS),
    Run("growing", (Path(__file__).with_name("growing.c"),), _WITH_THEIRS),
]
LAB = Lab(
    19,
    "Translate, and grow a segment",
    hints=(
        "divmod(address, 1 << OFFSET_BITS) gives the segment and the offset. A stack's lowest "
        "offset is (1 << OFFSET_BITS) - size.",
        "List the holes as they would be if the growing segment were not there. If it grows "
        "downwards, its new base is `more` above the start of its hole.",
        "To gather all free memory at one spot, slide what is below it down, lowest first, and "
        "what is above it up, highest first.",
    ),
    tests=(
        Property("ordinary segments", 2, partial(_address_case, False), translates),
        Property("segments that grow down", 2, partial(_address_case, True), translates),
        Property("in place, or to a hole", 2, partial(_growth_case, (0, 1)), makes_room),
        Property("compaction", 2, partial(_growth_case, (2, None)), makes_room),
        Programs("real programs", 2, _RUNS, {"backend": "segments", "settings": {}}, needs=4),
    ),
    runs=_RUNS,
)
