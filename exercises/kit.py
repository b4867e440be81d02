"""What a lab is made of. A lab's `lab.py` imports from here, and defines `LAB`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from pprint import pformat
from random import Random
from typing import Any

import carat_sim
from carat_sim import Simulator
from exercises.plugging import current, plugged_in, shaped, start_afresh, student
from exercises.region_backend import RegionBackend
from exercises.runs import Run, Trace, allow_only, ending, global_bytes
from exercises.submission import Stuck, Wrong

__all__ = [
    "Check", "Lab", "Outcome", "Programs", "Property", "RegionBackend", "Run", "Trace", "Wrong",
    "allow_only", "ending", "global_bytes", "plugged_in", "shaped", "start_afresh", "student",
]  # fmt: skip

PAGE = 4096
_MOST_TRIES = 220  # in the search for a small counterexample


def tidy(points: float) -> float:
    """Without the dust of floating point, and an int if it is whole."""
    return int(rounded) if (rounded := round(points, 6)) == int(rounded) else rounded


@dataclass(frozen=True)
class Outcome:
    share: float  # of the points
    message: str = ""
    measure: int | None = None  # for the leaderboard; lower is better


@dataclass(frozen=True)
class Check:
    """Any test. It raises `Wrong`, or returns an outcome, or returns nothing for full marks."""

    name: str
    points: float
    function: Callable[[Random], Outcome | None]
    needs: int = 0  # it is run only if the lab's first so many tests have passed

    def __call__(self, lab: Lab, random: Random) -> Outcome | None:
        return self.function(random)


def _length(case: object) -> int:
    return len(repr(case))


@dataclass(frozen=True)
class Property:
    """`case` makes the arguments of `judge`, which raises `Wrong`.

    The `corners` and most of the cases are the same for every seed, so that a mark does not hang on
    it. Hypothesis decides nothing: it drives the same generator, to find the smallest case to show.
    """

    name: str
    points: float
    case: Callable[[Random], tuple[Any, ...]]
    judge: Callable[..., object]
    cases: int = 200
    corners: Sequence[tuple[Any, ...]] = ()
    needs: int = 0

    def __call__(self, lab: Lab, random: Random) -> None:
        fixed = Random(f"{lab.name} {self.name}")
        cases = [*self.corners, *(self.case(fixed) for _ in range(self.cases))]
        cases += (self.case(random) for _ in range(self.cases // 4))  # against a table of answers
        submission = current.get()
        for case in sorted(cases, key=_length):
            submission.printed = ""
            try:
                self.judge(*case)
            except Stuck as stuck:
                raise Wrong(f"{stuck}\n{self._shown(case)}") from None
            except Wrong as wrong:
                raise Wrong(self._smallest(case, wrong)) from None
        submission.printed = ""

    def _shown(self, case: tuple[Any, ...]) -> str:
        pairs = zip(inspect.signature(self.judge).parameters, case, strict=False)
        return "\n".join(
            f"{name} = " + pformat(value, compact=True, sort_dicts=False).replace("\n", "\n    ")
            for name, value in pairs
            if not name.startswith("_")  # its judge tells of it in other words
        )

    def _smallest(self, case: tuple[Any, ...], wrong: Wrong) -> str:
        from hypothesis import errors, find, settings, strategies  # slow to import

        submission = current.get()
        failures = [(case, wrong, submission.printed)]
        tries = iter(range(_MOST_TRIES))

        def fails(smaller: tuple[Any, ...]) -> bool:
            if next(tries, None) is None:
                raise Stuck
            submission.printed = ""
            try:
                self.judge(*smaller)
            except Stuck:
                raise
            except Wrong as also_wrong:
                failures.append((smaller, also_wrong, submission.printed))
                return True
            return False

        limits = settings(database=None, max_examples=self.cases, report_multiple_bugs=False)
        # Code that is not written yet, or does not load, fails on every case alike.
        if any(each in str(wrong) for each in ("not written yet", "syntax error", "printed more")):
            return str(wrong)
        with suppress(Stuck, errors.HypothesisException):
            cases = strategies.randoms(use_true_random=False).map(self.case)
            find(cases, fails, settings=limits, random=Random(0))
        case, wrong, submission.printed = min(reversed(failures), key=lambda each: _length(each[0]))
        return f"{wrong}\n{self._shown(case)}"


def between(value: float, nothing: float, full_marks: float) -> float:
    """The share of the points that a measure earns."""
    return min(max((value - nothing) / (full_marks - nothing), 0), 1)


@dataclass(frozen=True)
class Programs:
    """Each run must print and end as it does with the built-in part, under `usual`."""

    name: str
    points: float
    runs: Sequence[Run]
    # What to change in each run's config, or a function from the run to that.
    usual: Mapping[str, Any] | Callable[[Run], Mapping[str, Any]] = field(default_factory=dict)
    also: Callable[[Simulator, Simulator], None] | None = None  # given theirs, then the usual one
    needs: int = 0

    def __call__(self, lab: Lab, random: Random) -> None:
        for run in self.runs:
            config = run.config  # with its own seed, so that the mark does not hang on another
            try:
                changes = self.usual(run) if callable(self.usual) else self.usual
                theirs, usual = run.finish(config), run.finish(replace(config, **changes))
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
                raise Wrong(f"with your code in {run.name}: {error}\n{lab.opener(run)}") from None


@dataclass(frozen=True)
class Withheld:
    """What a student's copy of a lab has in place of a private test."""

    name: str
    points: float
    needs: int = 0

    def __call__(self, lab: Lab, random: Random) -> Outcome:
        return Outcome(0, "this test is private: it is run when your work is graded")


@dataclass(frozen=True)
class Lab:
    number: int
    title: str
    hints: Sequence[str]
    tests: Sequence[Check | Property | Programs | Withheld]
    runs: Sequence[Run]  # what `lab open` offers
    seconds: float = 1.5  # for one call of a student's function
    preamble: str = ""  # helpers for the student's process; each takes their module first
    folder: Path = Path()  # set when it is loaded
    worth: float | None = None  # set by a course: its tests' points are scaled to this
    extras: Sequence[str] = ()  # its other files that a student gets
    traces: Mapping[str, Callable[[int], Trace]] = field(default_factory=dict)  # each from a seed
    private: int = 0  # set when it is loaded: how many of its tests, the last ones, are private

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def starter(self) -> Path:
        return next(each for each in sorted(self.folder.glob(f"{self.name}.*")))

    @property
    def points(self) -> float:
        return tidy(sum(test.points for test in self.tests) if self.worth is None else self.worth)

    @property
    def test_points(self) -> list[float]:
        """Scaled ones are in hundredths, and add up exactly."""
        if self.worth is None:
            return [tidy(test.points) for test in self.tests]
        *sums, whole = accumulate(test.points for test in self.tests)
        edges = [0, *(round(self.worth * each / whole, 2) for each in sums), self.worth]
        return [tidy(high - low) for low, high in pairwise(edges)]

    def opener(self, run: Run, seed: int = 0) -> str:
        option = f" --seed {seed}" if seed else ""
        return f"See it: carat-sim lab open {self.name} {run.name}{option}"
