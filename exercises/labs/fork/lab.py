"""The tests of lab 17."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

from carat_sim import Config
from exercises.kit import Lab, Programs, Property, Run, Wrong, shaped, student

Entry = tuple[int, bool, bool]
Triples = list[tuple[int, int, int]]
_KINDS = ((True, False), (False, True), (False, False))  # writable, cow, and read-only


def _table_case(random: Random) -> tuple[dict[int, Entry], dict[int, int]]:
    """Two pages that cannot be written may name one frame."""
    table, counts = {}, {99: 1}
    for page in range(random.randint(1, 4)):
        writable, is_cow = random.choice(_KINDS)
        frame = 10 + page if writable else random.choice([0, 1, 2])
        table[page] = frame, writable, is_cow
        counts[frame] = counts.get(frame, 0 if writable else random.randint(0, 2)) + 1
    return table, counts


def shares(table: dict[int, Entry], counts: dict[int, int]) -> None:
    with shaped("a table and the counts", answer := student("share", table, counts)):
        shared, after = map(dict, answer)
    for page, (frame, writable, is_cow) in table.items():
        if shared.pop(page, None) != (expected := (frame, False, writable or is_cow)):
            raise Wrong(
                f"page {page} should have the entry {expected}, but you returned {answer[0]}"
            )
    if shared:
        raise Wrong(f"page {min(shared)} was not in the table")
    frames = [frame for frame, _, _ in table.values()]
    if after != (right := {frame: n + frames.count(frame) for frame, n in counts.items()}):
        raise Wrong(
            f"the counts should be {right}, not {after}: each of the child's entries adds one"
        )


def _fault_case(random: Random) -> tuple[Entry, dict[int, int], int]:
    frame, other, free = random.sample(range(6), 3)
    counts = {frame: random.randint(1, 3), other: random.randint(1, 2)}
    return (frame, False, random.random() < 0.7), counts, free


def handles(entry: Entry, counts: dict[int, int], free: int) -> None:
    calls: list[str] = []

    def allocate() -> int:
        calls.append("allocate()")
        return free

    def copy(target: int, source: int) -> None:
        calls.append(f"copy({target}, {source})")

    answer = student("write_fault", entry, counts, allocate, copy)
    frame, _, is_cow = entry
    expected: tuple[Entry | None, dict[int, int]] = None, counts
    needed, why = [], "the page is not cow, so the write is an error"
    if is_cow and counts[frame] == 1:
        expected, why = ((frame, True, False), counts), "no other entry names the frame"
    elif is_cow:
        expected = (free, True, False), counts | {frame: counts[frame] - 1, free: 1}
        needed, why = ["allocate()", f"copy({free}, {frame})"], "another entry names the frame"
    if calls != needed:
        raise Wrong(f"your calls were {calls}, and should be {needed}: {why}")
    if answer != expected:
        raise Wrong(f"you returned {answer}, and not {expected}: {why}")


def _patch_case(random: Random) -> tuple[Triples, Triples, list[tuple[int, int]]]:
    starts = random.sample([100, 132, 164, 196], random.randint(1, 3))
    targets = random.sample([20, 400, 432, 900], len(starts))
    copies = [(start, 32, target) for start, target in zip(starts, targets, strict=True)]

    def pointer() -> tuple[int, int]:
        owner = random.choice([*starts, 228, 68])
        return owner + random.choice([0, 8, 32, -8]), owner

    slots = [start + offset for start in starts for offset in (0, 24)]
    escapes = [(slot, *pointer()) for slot in random.sample(slots, random.randint(0, len(slots)))]
    return copies, escapes, [pointer() for _ in range(random.randint(0, 2))]


def patches(copies: Triples, escapes: Triples, registers: list[tuple[int, int]]) -> Any:
    answer = student("fork_by_patching", copies, escapes, registers)
    with shaped("a dict of writes and a list with a value for each register", answer):
        writes = dict(answer[0])
        values = list(zip(registers, answer[1], strict=True))
    shifts = {start: target - start for start, _, target in copies}
    for (old, owner), new in values:
        if new != (right := old + shifts.get(owner, 0)):
            raise Wrong(f"the register that held {old} holds {new}, and should hold {right}")
    for slot, old, owner in escapes:
        (twin,) = (slot + shifts[start] for start, size, _ in copies if 0 <= slot - start < size)
        if owner in shifts and (new := writes.pop(twin, old)) != (right := old + shifts[owner]):
            raise Wrong(
                f"the child's copy of the slot {slot} is at {twin}. "
                f"It holds {new}, and should hold {right}"
            )
    if writes:
        raise Wrong(
            f"you wrote to {next(iter(writes))}, where none of the child's pointers must change"
        )
    return answer


def copy_on_write(
    frame: int, sharers: int, allocate: Callable[[], int], copy: Callable[[int, int], None]
) -> int:
    answer = student("write_fault", (frame, False, True), {frame: sharers}, allocate, copy)
    with shaped("an entry and the counts", answer):
        return int(answer[0][0])


_RUNS = [
    Run(name, ("example:fork",), Config(backend=backend, settings={key: f"{__file__}:{function}"}))
    for name, backend, key, function in (
        ("patching", "carat", "kernel.fork_patcher", "patches"),
        ("paging", "paging", "kernel.copy_on_write", "copy_on_write"),
    )
]
LAB = Lab(
    17,
    "Fork, twice",
    hints=(
        "A page that is cow from an earlier fork is not writable, but it must stay cow.",
        "A fault has three cases: not cow; cow, with a count of 1; and cow, with a greater count.",
        "Each block goes its own distance. The block that holds the slot says where to write, and "
        "the owner says what to add.",
    ),
    tests=(
        Property("sharing", 2, _table_case, shares),
        Property("a write fault", 3, _fault_case, handles),
        Property("patching", 3, _patch_case, patches),
        Programs("a real program", 2, _RUNS, {"settings": {}}, needs=3),
    ),
    runs=_RUNS,
)
