"""The tests of lab 13."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from carat_sim import Config, Program, Simulator
from exercises.kit import (
    Check,
    Lab,
    Run,
    Wrong,
    ending,
)

_SETTINGS = {"toast.type.persistent.flush": "off"}
_RUN = Run(
    "bank",
    (Path(__file__).with_name("driver.c"), "@"),
    Config(settings=_SETTINGS),
    ("0", "1", "5", "1", "2", "3"),
)
Transfer = tuple[int, int, int]


def _boot(program: Program, folder: str, transfers: Sequence[Transfer], steps: int) -> Simulator:
    """The power fails after `steps`, and also if the program gets to its end, where it idles."""
    config = replace(_RUN.config, mount=folder, memory="1M")
    simulator = Simulator(program, config, args=[str(n) for each in transfers for n in each])
    while not simulator.output.endswith(b"idle\n") and simulator.instructions < steps:
        if simulator.run(min(100, steps - simulator.instructions)) is not None:
            raise Wrong(f"the program {ending(simulator)}")
    simulator.crash()
    if "toast_begin" in program.ir:
        raise Wrong("write the log yourself: toast_begin is not allowed here")
    return simulator


def _survives(program: Program, transfers: list[Transfer], crashes: Sequence[int]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        first = _boot(program, folder, transfers, crashes[0])
        for steps in crashes[1:]:
            _boot(program, folder, [], steps)
        found = _boot(program, folder, [], 5000).output.split()[:4]
    done, balances, allowed = first.output.count(b"done"), [0] * 4, []
    for source, target, amount in [(0, 0, 0), *transfers]:
        balances[source] -= amount
        balances[target] += amount
        allowed.append(list(balances))
    if (recovered := [int(each) for each in found]) not in allowed[done : done + 2]:
        place = first.faults[0].location
        where = f"line {place.line} of {Path(place.file).name}" if place else "the start"
        again = f", and again {crashes[1]} instructions into the next run" if crashes[1:] else ""
        raise Wrong(
            f"of the transfers (from, to, amount) {transfers}, {done} had returned when the power "
            f"failed at {where}{again}.\nThe balances are then {recovered}, not "
            f"{' or '.join(map(str, allowed[done : done + 2]))}"
        )
    return first.instructions


def crashes(depth: int, random: Random) -> None:
    transfers = [(at, (at + random.randint(1, 3)) % 4, random.randint(1, 99)) for at in (0, 2)]
    program = _RUN.program()
    _survives(program, transfers, [5000])
    # The medium changes only at a flush, so one crash after each flush stands for them all.
    for first in _flushes(program, transfers, []) if depth else ():
        for second in _flushes(program, transfers, [first]) if depth > 1 else [0]:
            _survives(program, transfers, [first, second] if second else [first])


def _flushes(program: Program, transfers: list[Transfer], earlier: list[int]) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        for steps in earlier:
            _boot(program, folder, transfers, steps)
        args = [] if earlier else [str(n) for each in transfers for n in each]
        simulator = Simulator(program, replace(_RUN.config, mount=folder), args=args)
        found: list[int] = []
        while (
            not simulator.output.endswith(b"idle\n")
            and len(found) < 12
            and simulator.step() is None
        ):
            if simulator.instructions > 5000:
                raise Wrong("it runs for more than 5,000 instructions")
            if "@toast_flush" in simulator.threads()[0].frames[0].instruction:
                found.append(simulator.instructions + 1)
    return found


LAB = Lab(
    13,
    "Survive a crash",
    hints=(
        "Before you change an account, record which two will change, and their balances.",
        "A flag says that the record is valid. It must not last before the record does.",
        "Flush both accounts before you clear the flag. In recovery, too: restore, flush, clear.",
    ),
    tests=(
        Check("no crash", 3, partial(crashes, 0)),
        Check("one crash", 5, partial(crashes, 1)),
        Check("a crash in recovery", 2, partial(crashes, 2)),
    ),
    runs=[_RUN],
)
