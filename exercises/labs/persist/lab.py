"""The tests of lab 13. One run records each line's history, and every crash follows from that."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from math import prod
from pathlib import Path
from random import Random

from carat_sim import Config, Event, Simulator
from carat_sim.kernel.naming import locations_of, users_place
from carat_sim.schemes.toast.persistent import Persistent
from carat_sim.schemes.toast.proxy import LINE, Region, lines_of
from exercises.kit import Check, Lab, Run, Wrong, allow_only, ending

Transfer = tuple[int, int, int]
Image = tuple[bytes, ...]  # each line of the bank
Balances = list[int]
_SIZE, _SPACE = 6 * LINE, 2
_MOST_STEPS, _MOST_STATES = 20_000, 2000
_SETTINGS = {"toast.type.persistent.flush": "off"}


def _run(transfers: Sequence[Transfer]) -> Run:
    stdin = b"".join(struct.pack("<3q", *each) for each in transfers)
    files = Path(__file__).with_name("driver.c"), "@"
    return Run("bank", files, Config(settings=_SETTINGS, memory="1M"), stdin=stdin)


class Watched(Persistent):
    """It stores a word at a time and flushes a line at a time, and tells a machine of each."""

    def write(self, region: Region, offset: int, data: bytes) -> None:
        for start in range(offset & -8, offset + len(data), 8):
            low = max(start, offset)
            high = min(start + 8, offset + len(data))
            _RUNNING[-1].before_store()
            super().write(region, low, data[low - offset : high - offset])
            _RUNNING[-1].stored(low // LINE)

    def flush(self, region: Region, offset: int, size: int) -> None:
        for line in lines_of(offset, size):
            super().flush(region, line, LINE)
            _RUNNING[-1].flushed(line // LINE)


@dataclass(frozen=True)
class Crash:
    image: Image
    returned: int  # how many transfers had
    story: str


class _Machine:
    """It can start again from any image, with nothing else left from the last run."""

    def __init__(self, transfers: Sequence[Transfer]) -> None:
        run = _run(transfers)
        settings = _SETTINGS | {"toast.type.persistent.proxy": f"{__file__}:Watched"}
        config = replace(run.config, settings=settings, max_steps=_MOST_STEPS)
        self._simulator = Simulator(run.program(), config, stdin=run.stdin)
        phases: list[Event] = []
        stop = self._simulator.subscribe(phases.append, "phase")
        while not phases and self._simulator.step() is None:
            pass
        stop()
        self._start = self._simulator.snapshot()
        self._simulator.subscribe(self._note_phase, "phase")

    def run(self, image: Image) -> tuple[Balances, list[Crash]]:
        """The balances after recovery, and every way that this run could have been cut short."""
        self._simulator.restore(self._start)
        self._bank().store(0, b"".join(image))
        self._versions = [[line] for line in image]  # since each line's last flush
        self._crashes: dict[tuple[Image, int], Crash] = {}
        self._returned, self._balances = 0, list[int]()
        _RUNNING.append(self)
        try:
            self._simulator.run()
        finally:
            _RUNNING.pop()
        if self._simulator.status:
            raise Wrong(f"the program {ending(self._simulator)}")
        return self._balances, list(self._crashes.values())

    def _bank(self) -> Region:
        root: Region = self._simulator._services.devices.proxies[_SPACE].root  # type: ignore[attr-defined]
        return root

    def _line(self, number: int) -> bytes:
        return self._bank().load(number * LINE, LINE)

    def before_store(self) -> None:
        if self._bank().load(0, _SIZE) != b"".join(each[-1] for each in self._versions):
            raise Wrong("the bank was changed through a pointer that is not TOAST(PERSISTENT)")

    def stored(self, number: int) -> None:
        self._versions[number].append(self._line(number))
        context = self._simulator._kernel.scheduler.thread.context
        place = users_place(locations_of(context.code, context.top.routine, context.top.pc))
        self._crash(f"just after the store on line {place.line if place else '?'}")

    def flushed(self, number: int) -> None:
        """That only takes possibilities away, so a crash now is one that has been noted."""
        self.before_store()
        self._versions[number] = self._versions[number][-1:]

    def _note_phase(self, event: Event) -> None:
        self.before_store()
        if event.data["name"] == "recovered":
            self._balances = _balances_in(tuple(each[-1] for each in self._versions))
        else:
            self._returned += 1
            self._crash("just after that")

    def _crash(self, when: str) -> None:
        choices = [list(dict.fromkeys(each)) for each in self._versions]
        if prod(map(len, choices)) + len(self._crashes) > _MOST_STATES:
            raise Wrong(f"{when}, a crash could leave over {_MOST_STATES} states; flush sooner")
        for image in product(*choices):
            self._crashes.setdefault((image, self._returned), Crash(image, self._returned, when))


_RUNNING: list[_Machine] = []


def _balances_in(image: Image) -> Balances:
    return [int.from_bytes(line[:8], "little", signed=True) for line in image[:4]]


def _after(balances: Balances, transfers: Sequence[Transfer]) -> Iterator[Balances]:
    """Before any of them, and after each."""
    yield balances
    for source, target, amount in transfers:
        balances = list(balances)
        balances[source] -= amount
        balances[target] += amount
        yield balances


def _told(crash: Crash) -> str:
    scratch = list(struct.unpack("<16q", b"".join(crash.image[4:])))
    return (
        f"the power fails {crash.story}, and leaves the balances {_balances_in(crash.image)}"
        f"\nand scratch = {scratch}."
    )


def _require(found: Balances, allowed: list[Balances], story: str) -> None:
    if found not in allowed:
        raise Wrong(
            f"{story}\nAfter recover the balances are {found}, not {' or '.join(map(str, allowed))}"
        )


def survives(depth: int, random: Random) -> None:
    allow_only("toast_flush", "memcpy", "memset")
    pairs = (0, 1), (3, 2), (1, 3), (2, 0), (0, 3)
    transfers = [(*pair, (-1) ** at * random.randint(1, 1 << 40)) for at, pair in enumerate(pairs)]
    later = [(2, 1, random.randint(1, 99))]
    recover = cache(_Machine([]).run)
    going_on = _Machine(later)
    states = list(_after([0] * 4, transfers))
    for crash in _Machine(transfers).run((bytes(LINE),) * 6)[1]:
        is_between = crash.story == "just after that"
        if not depth and not is_between:
            continue
        story = f"Of the transfers (from, to, amount) {transfers}, {crash.returned} had returned.\n"
        story += f"Then {_told(crash)}"
        latest = crash.returned if is_between else crash.returned + 1
        allowed = states[crash.returned : latest + 1]
        found, cut_short = recover(crash.image)
        _require(found, allowed, story)
        if depth < 2:
            continue
        for again in cut_short:
            _require(recover(again.image)[0], allowed, f"{story}\nIn recover, {_told(again)}")
        for again in going_on.run(crash.image)[1] if crash.returned in (1, 2) else ():
            more = f"{story}\nThe next run starts the transfer {later[0]}, and {_told(again)}"
            outcomes = list(_after(found, later))[1:] + ([] if again.returned else allowed)
            _require(recover(again.image)[0], outcomes, more)


LAB = Lab(
    13,
    "Survive a crash",
    hints=(
        "Before you change an account, record which two will change, and their balances.",
        "A flag says that the record is valid. It must not last before the record does, and no "
        "balance may change until the flag has been flushed.",
        "Flush both accounts before you clear the flag. In recovery, too: restore, flush, clear.",
    ),
    tests=(
        Check("transfers last", 2, partial(survives, 0)),
        Check("one crash", 6, partial(survives, 1), needs=1),
        Check("a second crash", 2, partial(survives, 2), needs=2),
    ),
    runs=[_run([(0, 1, 5), (1, 2, 3)])],
)
