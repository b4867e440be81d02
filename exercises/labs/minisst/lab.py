"""The tests of lab 8."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.backends import Access, Hardware
from exercises.kit import (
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

_WIDTHS = (4, 2, 4, 2, 4, 2, 4)


def _entry(fields: Sequence[int]) -> int:
    return int("".join(f"{f:0{width}b}" for f, width in zip(fields, _WIDTHS, strict=True)), 2)


def _lookup_case(random: Random) -> tuple[Any, ...]:
    mid, last = sorted(random.randint(0, 8) for _ in range(2))
    first, second, third = random.sample(range(3), 3)
    fields = random.randint(0, 15), first, mid, second, last, third, random.randint(0, 15)
    return _entry(fields), random.randrange(8), fields


def _segments(fields: Sequence[int]) -> list[tuple[int, int, int]]:
    edges = pairwise((-fields[0], fields[2], fields[4], 8 + fields[6]))
    return [(*pair, level) for pair, level in zip(edges, fields[1::2], strict=True)]


def looks_up(entry: int, word: int, fields: tuple[int, ...]) -> None:
    (expected,) = (each for each in _segments(fields) if word in range(*each[:2]))
    if (answer := student("lookup", entry, word)) != expected:
        raise Wrong(f"you returned {answer}, but word {word} is in the segment {expected}")


def _words_case(random: Random) -> tuple[list[int], ...]:
    words = [random.randrange(3)] * 48
    for _ in range(random.randint(0, 5)):
        start = random.choice([random.randint(20, 28), random.randrange(48)])
        words[start:] = [random.randrange(3)] * (48 - start)
    return words[:20], words[20:28], words[28:]


def encodes(before: list[int], owned: list[int], after: list[int], is_far: bool = False) -> None:
    entry = student("encode", before, owned, after)
    runs = len(list(groupby(owned)))
    if (entry is None) != (runs > 3):
        raise Wrong(f"you returned {entry}, and the owned words have {runs} runs")
    if entry is None:
        return
    if not isinstance(entry, int) or not 0 <= entry < 1 << 22:
        raise Wrong(f"{entry!r} is not a number of 22 bits")
    digits = iter(f"{entry:022b}")
    fields = [int("".join(next(digits) for _ in range(width)), 2) for width in _WIDTHS]
    if not fields[2] <= fields[4] <= 8:
        raise Wrong(f"your fields are {fields}, which breaks mid <= last <= 8")
    truth = dict(enumerate([*before, *owned, *after], -20))
    said = {word: level for start, end, level in _segments(fields) for word in range(start, end)}
    for word, level in said.items():
        if level != truth[word]:
            raise Wrong(
                f"the fields {fields} give word {word} the value {level}, not {truth[word]}"
            )
    for edge, owner in ((min(said) - 1, 0), (max(said) + 1, 7)) if is_far else ():
        between = range(min(edge, owner), max(edge, owner) + 1)
        if -15 <= edge < 23 and all(truth[word] == truth[owner] for word in between):
            raise Wrong(f"{fields} stops short of word {edge}, in word {owner}'s run")


def reaches(before: list[int], owned: list[int], after: list[int]) -> None:
    encodes(before, owned, after, is_far=True)


class Entries(RegionBackend):
    granule = 4

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.per_object = True

    def find(self, address: int, size: int, access: Access) -> tuple[int, int, int]:
        base = max(address & -32, 96)
        word = address % 32 // 4
        runs = coarsened(self.regions, base - 80, base + 112, 4)
        words = [int(level) for start, end, level in runs for _ in range(start, end, 4)]
        if (entry := student("encode", words[:20], words[20:28], words[28:])) is None:
            return address & -4, (address & -4) + 4, words[20 + word]  # the paper's escape
        with shaped("(start, end, permission)", answer := student("lookup", entry, word)):
            return base + 4 * answer[0], base + 4 * answer[1], int(answer[2])


_RUNS = [
    Run(name, (f"example:{name}",), Config(backend=f"{__file__}:Entries", move_every=40))
    for name in ("overflow", "list")
]
LAB = Lab(
    8,
    "Encode mini-SST entries",
    hints=(
        "Write lookup first: `reach` is entry & 15, last's permission is entry >> 4 & 3.",
        "itertools.groupby finds the runs. With fewer than three, let mid be empty.",
        "Give first the permission of word 0, and last that of word 7. Stop back and reach at 15.",
    ),
    tests=(
        Property("looking up", 3, _lookup_case, looks_up),
        Property("encoding", 3, _words_case, encodes, 300),
        Property("reaching far", 2, _words_case, reaches, needs=2),
        Programs(
            "real programs",
            2,
            _RUNS,
            {"backend": "mmp", "settings": {"mmp.grain": "fine"}},
            needs=2,
        ),
    ),
    runs=_RUNS,
)
