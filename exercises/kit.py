"""What a lab is made of. A lab's `lab.py` imports from here, and defines `LAB`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from pprint import pformat
from random import Random
from typing import Any

import carat_sim
from carat_sim import Config, Program, Simulator
from carat_sim.backends import Access, Backend, Denied, Hardware, Reach, Table
from carat_sim.protection.regions import RegionList
from exercises.submission import Stuck, Submission, Wrong

__all__ = ["Check", "Lab", "Programs", "Property", "RegionBackend", "Run", "Wrong", "student"]

PAGE = 4096
_current: ContextVar[Submission] = ContextVar("submission")
_MOST_STEPS = 2_000_000
_MOST_TRIES = 220  # in the search for a small counterexample


def student(function: str, *arguments: Any) -> Any:
    """Call a function of the submission that is being checked."""
    return _current.get()(function, *arguments)


@contextmanager
def plugged_in(submission: Submission) -> Iterator[None]:
    token = _current.set(submission)
    try:
        yield
    finally:
        _current.reset(token)
        submission.close()


@contextmanager
def shaped(expected: str, answer: object) -> Iterator[None]:
    """Around code that takes an answer apart."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        raise Wrong(f"expected {expected}, but got {repr(answer)[:200]}") from None


@dataclass(frozen=True)
class Outcome:
    share: float  # of the points
    message: str = ""
    measure: int | None = None  # for the leaderboard; lower is better


@dataclass(frozen=True)
class Check:
    """Any test. It raises `Wrong`, or returns an outcome, or returns nothing for full marks."""

    name: str
    points: int
    function: Callable[[Random], Outcome | None]

    def __call__(self, lab: Lab, random: Random) -> Outcome | None:
        return self.function(random)


def _length(case: object) -> int:
    return len(repr(case))


@dataclass(frozen=True)
class Property:
    """`case` makes the arguments of `judge`, which raises `Wrong`.

    Seeded cases decide the mark, so no version of Hypothesis changes a grade. Hypothesis then
    drives the same generator, to find the smallest case to show.
    """

    name: str
    points: int
    case: Callable[[Random], tuple[Any, ...]]
    judge: Callable[..., object]
    cases: int = 200

    def __call__(self, lab: Lab, random: Random) -> None:
        for case in sorted((self.case(random) for _ in range(self.cases)), key=_length):
            try:
                self.judge(*case)
            except Stuck as stuck:
                raise Wrong(f"{stuck}\n{self._shown(case)}") from None
            except Wrong as wrong:
                raise Wrong(self._smallest(case, wrong)) from None

    def _shown(self, case: tuple[Any, ...]) -> str:
        pairs = zip(inspect.signature(self.judge).parameters, case, strict=False)
        return "\n".join(
            f"{name} = " + pformat(value, compact=True, sort_dicts=False).replace("\n", "\n    ")
            for name, value in pairs
        )

    def _smallest(self, case: tuple[Any, ...], wrong: Wrong) -> str:
        from hypothesis import errors, find, settings, strategies  # slow to import

        failures, tries = [(case, wrong)], iter(range(_MOST_TRIES))

        def fails(smaller: tuple[Any, ...]) -> bool:
            if next(tries, None) is None:
                raise Stuck
            try:
                self.judge(*smaller)
            except Stuck:
                raise
            except Wrong as also_wrong:
                failures.append((smaller, also_wrong))
                return True
            return False

        limits = settings(database=None, max_examples=self.cases, report_multiple_bugs=False)
        # Code that is not written yet, or does not load, fails on every case alike.
        if any(each in str(wrong) for each in ("not written yet", "syntax error", "printed more")):
            return str(wrong)
        with suppress(Stuck, errors.HypothesisException):
            cases = strategies.randoms(use_true_random=False).map(self.case)
            find(cases, fails, settings=limits, random=Random(0))
        case, wrong = min(reversed(failures), key=lambda each: _length(each[0]))
        return f"{wrong}\n{self._shown(case)}"


@dataclass(frozen=True)
class Run:
    """A real program, with the student's code in the simulator."""

    name: str
    files: tuple[str | Path, ...]
    config: Config
    args: tuple[str, ...] = ()

    def program(self) -> Program:
        """The file name `@` stands for the submission, when that is C."""
        submission = _current.get()
        (own := Path(submission.folder, submission.name)).write_bytes(submission.source)
        try:
            return carat_sim.load(*(own if each == "@" else each for each in self.files))
        except carat_sim.LoadError as error:
            raise Wrong(_without_folder(str(error))[:1500]) from None

    def finish(self, config: Config | None = None) -> Simulator:
        config = replace(config or self.config, max_steps=_MOST_STEPS)
        simulator = Simulator(self.program(), config, args=self.args)
        while simulator.run(20_000) is None:
            if len(simulator.output) > 1 << 20:
                raise Wrong("the program printed more than 1 MB")
        return simulator


def _without_folder(text: str) -> str:
    return text.replace(str(Path(_current.get().folder, "x"))[:-1], "")


def ending(simulator: Simulator) -> str:
    if not simulator.faults:
        return f"exits with {simulator.status}"
    fault = simulator.faults[0]
    place = fault.location
    return f"has a {fault.kind} fault{f' at {Path(place.file).name}:{place.line}' if place else ''}"


@dataclass(frozen=True)
class Programs:
    """Each run must print and end as it does with the built-in part, under `usual`."""

    name: str
    points: int
    runs: Sequence[Run]
    usual: Mapping[str, Any] = field(default_factory=dict)  # what to change in each run's config
    also: Callable[[Simulator, Simulator], None] | None = None  # given theirs, then the usual one

    def __call__(self, lab: Lab, random: Random) -> None:
        for run in self.runs:
            config = replace(run.config, seed=(seed := random.randrange(1000)))
            try:
                theirs, usual = run.finish(config), run.finish(replace(config, **self.usual))
                if ending(theirs) != ending(usual):
                    why = f" ({theirs.faults[0].message})" if theirs.faults else ""
                    raise Wrong(
                        f"it {ending(theirs)}{why}.\nWith the built-in part it {ending(usual)}."
                    )
                lines = zip_longest(
                    theirs.output.splitlines(), usual.output.splitlines(), fillvalue=b""
                )
                for number, pair in enumerate(lines, 1):
                    if pair[0] != pair[1]:
                        got, right = (each[:80].decode(errors="replace") for each in pair)
                        raise Wrong(f"line {number} of its output is {got!r}, not {right!r}")
                if self.also:
                    self.also(theirs, usual)
            except carat_sim.CaratSimError as error:
                raise Wrong(
                    f"with your code in {run.name}: {error}\n{lab.opener(run, seed)}"
                ) from None


@dataclass(frozen=True)
class Lab:
    number: int
    title: str
    hints: Sequence[str]
    tests: Sequence[Check | Property | Programs]
    runs: Sequence[Run]  # what `lab open` offers
    seconds: float = 1.5  # for one call of a student's function
    preamble: str = ""  # helpers for the student's process; each takes their module first
    folder: Path = Path()  # set when it is loaded

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def starter(self) -> Path:
        return next(each for each in sorted(self.folder.glob(f"{self.name}.*")))

    @property
    def points(self) -> int:
        return sum(test.points for test in self.tests)

    def opener(self, run: Run, seed: int = 0) -> str:
        return f"See it: carat-sim lab open {self.name} {run.name}{f' --seed {seed}' * bool(seed)}"


class RegionBackend(Backend):
    """A start for a lab's back end: it keeps each domain's regions, and asks `find` about them."""

    name = "your code"

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.domains: dict[int, RegionList] = {}
        self.domain = 0

    @property
    def regions(self) -> RegionList:
        return self.domains.setdefault(self.domain, RegionList())

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        self.domains.setdefault(domain, RegionList()).set(start, end, permission)

    def switch(self, domain: int, accelerator: bool) -> None:
        self.domain = domain

    def find(self, address: int, size: int, access: Access) -> tuple[int, int, int]:
        """A range around the address, and its permission."""
        raise NotImplementedError

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        start, end, permission = self.find(address, size, access)
        if permission < access:
            found = f"your code gives {start:#x}..{end:#x} the permission {permission}"
            raise Denied(address, size, access, found)
        if not start <= address < end:
            raise Wrong(f"the answer for {address:#x} is {start:#x}..{end:#x}, which leaves it out")
        return Reach(start, end, repeat=())

    def describe(self) -> list[Table]:
        rows: list[tuple[str, ...]] = [
            (f"{start:#x}", f"{end:#x}", level.label) for start, end, level in self.regions.runs()
        ]
        return [Table("Regions", ("start", "end", "permission"), rows)]
