"""The tests of lab 12."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.backends import Access, Denied, Hardware, Reach, Setting
from exercises.kit import (
    Check,
    Lab,
    Outcome,
    Programs,
    Property,
    RegionBackend,
    Run,
    Wrong,
    between,
    ending,
    shaped,
    start_afresh,
    student,
)
from exercises.regions import RegionList, coarsened

_WORDS, _LIMIT, _WORST, _BEST = 1 << 16, 1 << 20, 45_000, 20_000
_Use = tuple[str, int, int]  # a read or a write, the index, and the word
_Call = tuple[str, tuple[int, ...], list[_Use], Any]  # with its arguments, and its answer
_MANY = [(40 * n, 40 * n + 24, 1 + n % 2) for n in range(150)]


def _repeat(function: str, arguments: tuple[int, ...], uses: list[_Use], answer: Any) -> None:
    """A call must read, write and answer just as it did the first time."""
    expected = iter(uses)
    differs = Wrong(
        f"given {', '.join(map(str, arguments))}, it acts otherwise in a new process that has only "
        "the table. Keep nothing outside the table, and leave nothing to chance"
    )

    def read(index: int) -> int:
        kind, place, word = next(expected, ("", 0, 0))
        if (kind, place) != ("read", index):
            raise differs
        return word

    def write(index: int, word: int) -> None:
        if next(expected, None) != ("write", index, word):
            raise differs

    if student(function, read, write, *arguments) != answer or next(expected, None):
        raise Wrong(f"{function}: {differs}")


class _Memory:
    def __init__(self) -> None:
        self.words: dict[int, int] = {}
        self.counts: Counter[str] = Counter()
        self.calls: list[_Call] = []

    def call(self, function: str, *arguments: int) -> Any:
        uses: list[_Use] = []

        def use(kind: str, index: int, value: int) -> int:
            if index not in range(_WORDS):
                raise Wrong(f"there is no word {index}")
            self.counts[f"{function}_refs"] += 1
            uses.append((kind, index, value))
            return value

        def read(index: int) -> int:
            return use("read", index, self.words.get(index, 0))

        def write(index: int, value: int) -> None:
            if not isinstance(value, int) or not 0 <= value < 1 << 64:
                raise Wrong(f"{value} does not fit in a word")
            self.words[index] = use("write", index, value)

        answer = student(function, read, write, *arguments)
        self.calls.append((function, arguments, uses, answer))
        return answer

    def audit(self) -> None:
        """Repeat the calls in a new process, last first, so that none can learn from an earlier."""
        start_afresh()
        for call in reversed(self.calls):
            _repeat(*call)

    def answer(self, address: int, truth: RegionList) -> tuple[int, int, int]:
        with shaped("(start, end, permission)", answer := self.call("check", address)):
            start, end, permission = map(int, answer)
        if not 0 <= start <= address < end:
            raise Wrong(f"check({address}) gave {answer}, which leaves the address out")
        for low, _, level in coarsened(truth, start & -4, -(-min(end, _LIMIT) & -4), 4):
            if level != permission:
                raise Wrong(
                    f"check({address}) gave {answer}, but {low} has permission {int(level)}"
                )
        return start, end, permission


def _case(random: Random) -> tuple[list[tuple[int, int, int]]]:
    changes = []
    for _ in range(random.randint(1, 6)):
        start = random.choice([0, 4000, _LIMIT - 12_000]) + random.choice(
            [4, 64, 256]
        ) * random.randint(0, 9)
        size = random.choice([4, 4, 64, 1024]) * random.randint(1, 9)
        changes.append((start, start + size, random.choice([2, 1, 0])))
    return (changes,)


def answers(changes: list[tuple[int, int, int]]) -> None:
    memory = _Memory()
    truth = RegionList()
    for start, end, permission in changes:
        memory.call("permit", start, end, permission)
        truth.set(start, end, Access(permission))
    for address in {
        max(at, 0) for start, end, _ in changes for at in (start - 1, start, end - 1, end)
    }:
        memory.answer(address, truth)
    memory.audit()


class Design(RegionBackend):
    granule = 4
    newest = _Memory()  # of the last run to start
    settings = tuple(
        Setting(f"cost.{name}", str(cycles), "see README.md", "count")
        for name, cycles in (("check_refs", 20), ("permit_refs", 2), ("table_words", 1))
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.per_object = True
        self.memory = Design.newest = _Memory()
        self.cached: list[tuple[int, int, int]] = []

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        super().permit(domain, start, end, permission, shift)
        self.domain, self.cached = domain, []
        for low, high, level in coarsened(self.regions, start & -4, -(-end & -4), 4):
            self.memory.call("permit", low, high, int(level))

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        found = next((each for each in self.cached if each[0] <= address < each[1]), None)
        if not found and address < _LIMIT:
            self.cached = [*self.cached, found := self.memory.answer(address, self.regions)][-8:]
        if not found or found[2] < access:
            raise Denied(address, size, access, "your table says so")
        return Reach(*found[:2])

    def counters(self) -> dict[str, int]:
        return {**self.memory.counts, "table_words": len(self.memory.words)}


_CONFIG = Config(backend=f"{__file__}:Design", memory=_LIMIT)
_RUNS = [
    Run("mixed", (Path(__file__).with_name("mixed.c"),), _CONFIG),
    *(Run(name, (f"example:{name}",), _CONFIG) for name in ("overflow", "list")),
]


def cost(random: Random) -> Outcome:
    if (simulator := _RUNS[0].finish()).status:
        raise Wrong(f"the measured program {ending(simulator)}")
    Design.newest.audit()
    parts = simulator.stats()["protection_cycles"]
    total = sum(parts.values())
    told = ", ".join(f"{k} {v:,}" for k, v in parts.items())
    share = between(total, _WORST, _BEST)
    return Outcome(share, f"the modelled cost is {total:,}: {told}", total)


LAB = Lab(
    12,
    "Design a back end",
    hints=(
        "Begin with something right: two bits for each 4 bytes, so one word for each 128 bytes.",
        "Then widen your answers. One word that you have read often tells you of a long run.",
        "Large ranges are the rest of the cost. An upper level could say that a page is all alike.",
    ),
    tests=(
        Property("right answers", 8, _case, answers, 50, [(_MANY,)]),
        Programs(
            "real programs",
            4,
            _RUNS[1:],
            {"backend": "mmp", "settings": {"mmp.grain": "fine"}},
            needs=1,
        ),
        Check("modelled cost", 8, cost, needs=2),
    ),
    runs=_RUNS,
)
