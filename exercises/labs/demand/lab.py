"""The tests of lab 20. A plain model of the areas says what each step should give."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from carat_sim import Config
from exercises.kit import PAGE, Check, Lab, Run, Trace, Wrong, allow_only, ending
from exercises.runs import driver_variable, replay_advice

_DRIVER = Path(__file__).with_name("driver.c")
_CALLS = (
    "area_at", "permission_of", "set_permission", "take_frame", "map_frame", "file_size",
    "file_read", "file_write", "memcpy", "memset",
)  # fmt: skip
_KINDS = ("map", "read", "write", "sync")
_TASKS = ("zeros", "refusals", "files", "dirty")
_FILE_ROOM = 8 * PAGE
_RETRIES, _SEGMENTATION_FAULT, _BUS_ERROR = -1, -2, -3
_ENDINGS = {
    _RETRIES: "fault again and again",
    _SEGMENTATION_FAULT: "end in SEGMENTATION_FAULT",
    _BUS_ERROR: "end in BUS_ERROR",
}
_MISUSES = {
    10: "you named a page by an address that is not its first",
    11: "you mapped something that is not a new frame from take_frame",
    12: "you set the permission of an absent page",
    13: "you asked for bytes that are not within a file",
}


class Step(NamedTuple):
    kind: str
    place: int  # from the start of the address space; for sync, the area's number
    value: int = 0  # the byte to write; for map, the length
    is_writable: bool = True
    is_shared: bool = False
    offset: int = 0
    file_size: int = 0  # or it has no file

    def __str__(self) -> str:
        if self.kind == "sync":
            return f"write back area {self.place}"
        if self.kind != "map":
            return f"{self.kind} {f'{self.value} at ' if self.value else ''}{self.place:#x}"
        flags = (
            "writable" if self.is_writable else "read-only",
            "shared" if self.is_shared else "private",
        )
        file = f"offset {self.offset:#x} of a file of {self.file_size:#x} bytes"
        span = f"{self.place:#x}..{self.place + self.value:#x}"
        return f"map {span}: {', '.join(flags)}, {file if self.file_size else 'no file'}"


@dataclass
class Area:
    step: Step
    file: bytearray
    pages: dict[int, bytearray] = field(default_factory=dict)  # by offset in the file
    dirty: set[int] = field(default_factory=set)

    def access(self, step: Step) -> tuple[int, int, int]:
        """What it gives, how many frames it takes, and how many bytes it writes to the file."""
        number, at = divmod(step.place - self.step.place + self.step.offset, PAGE)
        start, is_new = number * PAGE, number * PAGE not in self.pages
        if step.kind == "write" and not self.step.is_writable:
            return _SEGMENTATION_FAULT, 0, 0
        if self.file and start >= len(self.file):
            return _BUS_ERROR, 0, 0
        page = self.pages.setdefault(start, self.file[start : start + PAGE].ljust(PAGE, b"\0"))
        if step.kind == "read":
            return page[at], is_new, 0
        page[at] = step.value
        self.dirty.add(start)
        return 0, is_new, 0

    def sync(self) -> tuple[int, int, int]:
        written = 0
        while self.dirty and self.file and self.step.is_shared:
            start = self.dirty.pop()
            size = min(PAGE, len(self.file) - start)
            self.file[start : start + size] = self.pages[start][:size]
            written += size
        return 0, 0, written


def _area(task: int, number: int, start: int, random: Random) -> Step:
    area = Step("map", start, PAGE * random.randint(3, 5), is_writable=task < 1 or number != 1)
    if task < 2 or number == 3:
        return area._replace(is_shared=number == 3)
    offset = PAGE * random.randint(number == 0, 2)
    size = offset + area.value - PAGE - random.choice([0, 1, 1000][number != 2 :])
    return area._replace(is_shared=task == 3 and number != 2, offset=offset, file_size=size)


def _steps(name: str, seed: int) -> list[Step]:
    task, random = _TASKS.index(name), Random(f"{name} {seed}")
    areas, start = [], PAGE
    for number in range(4):
        areas.append(_area(task, number, start, random))
        start += areas[-1].value + PAGE * (number % 2)
    steps = list(areas)
    for _ in range(150):
        area = random.choice(areas)
        page = area.place + PAGE * random.randrange(-(task > 0), area.value // PAGE + (task > 0))
        place, roll = page + random.choice([0, 100, PAGE - 1]), random.random()
        if task == 3 and roll < 0.15:
            steps.append(Step("sync", random.choice([0, 0, 0, 1, 2, 3])))
        elif roll < 0.45:
            steps.append(Step("write", place, random.randint(128, 255)))
        else:
            steps.append(Step("read", place))
    return steps


def _trace(name: str, seed: int) -> Trace:
    steps = _steps(name, seed)
    stdin = b"".join(struct.pack("<7i", _KINDS.index(each.kind), *each[1:]) for each in steps)
    run = Run(
        name, (_DRIVER, "@"), Config(backend="paging"), stdin=stdin, steps=20_000_000, is_quiet=True
    )
    return Trace(list(map(str, steps)), run, marker="take(driver_steps")


def _expected(step: Step, areas: list[Area]) -> tuple[int, int, int]:
    if step.kind == "map":
        file = bytearray(1 + (at + len(areas)) % 127 for at in range(step.file_size))
        areas.append(Area(step, file))
        return 0, 0, 0
    if step.kind == "sync":
        return areas[step.place].sync()
    holders = (each for each in areas if 0 <= step.place - each.step.place < each.step.value)
    return area.access(step) if (area := next(holders, None)) else (_SEGMENTATION_FAULT, 0, 0)


def _difference(step: Step, found: tuple[int, ...], expected: tuple[int, ...]) -> str:
    if found[0] != expected[0]:
        got, right = (
            _ENDINGS.get(each, f"give {each}" if step.kind == "read" else "succeed")
            for each in (found[0], expected[0])
        )
        is_byte = min(found[0], expected[0]) >= 0
        clue = ". Check what you put in the frame, and from where in the file" * is_byte
        return f"it should {right}, but your handler made it {got}{clue}"
    if found[1] != expected[1]:
        return f"you took {found[1]} frames, not {expected[1]:d}"
    return f"you wrote {found[2]} bytes to the file, not {expected[2]}"


def _check_trace(name: str, seed: int) -> None:
    steps, run = _steps(name, seed), _trace(name, seed).run
    assert run
    simulator = run.finish()
    done = int.from_bytes(driver_variable(simulator, "done"), "little")
    results = struct.iter_unpack("<3i", driver_variable(simulator, "results"))
    areas: list[Area] = []
    for number, (step, found) in enumerate(zip(steps, results, strict=False)):
        expected = _expected(step, areas)
        if number == done:
            why = _MISUSES.get(simulator.status or 0, f"your code {ending(simulator)}")
        elif found != expected:
            why = _difference(step, found, expected)
        else:
            continue
        advice = replay_advice("demand", name, seed, number + 1)
        raise Wrong(f"at step {number + 1}, {step}: {why}\n{advice}")
    files = driver_variable(simulator, "files")
    for number, area in enumerate(areas):
        if not files[number * _FILE_ROOM :].startswith(area.file):
            advice = replay_advice("demand", name, seed)
            raise Wrong(f"at the end, the file of area {number} has the wrong bytes\n{advice}")


def _passes(name: str, random: Random) -> None:
    allow_only(*_CALLS)
    for seed in (0, 1, random.randrange(2, 10_000)):
        _check_trace(name, seed)


_FIRST = _trace("zeros", 0).run
LAB = Lab(
    20,
    "A page-fault handler",
    hints=(
        "Search the areas for the address. Then take a frame, fill it, and map it.",
        "A page's bytes start in its file at area->offset + (page - area->start). The file may end "
        "before that page, in it, or after it.",
        "A fault on a page that is present can only be its first write. Do not take another frame: "
        "change the permission, and let write_back look for it.",
    ),
    tests=(
        Check("pages of zeros", 2, partial(_passes, "zeros")),
        Check("refusals", 2, partial(_passes, "refusals"), needs=1),
        Check("pages of a file", 3, partial(_passes, "files"), needs=2),
        Check("dirty pages", 3, partial(_passes, "dirty"), needs=3),
    ),
    runs=[_FIRST] if _FIRST else [],
    extras=["demand.h"],
    traces={name: partial(_trace, name) for name in _TASKS},
)
