"""What a lab is made of. A lab's `lab.py` imports from here, and defines `LAB`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from pprint import pformat
from random import Random
from typing import Any

import carat_sim
from carat_sim import Config, Program, Simulator
from exercises.region_backend import RegionBackend
from exercises.submission import Stuck, Submission, Wrong
from exercises.symbols import Symbols, symbols_of

__all__ = [
    "Check",
    "Lab",
    "Outcome",
    "Programs",
    "Property",
    "RegionBackend",
    "Run",
    "Wrong",
    "student",
]

PAGE = 4096
_current: ContextVar[Submission] = ContextVar("submission")
_MOST_STEPS = 2_000_000
_HARMLESS = (
    "printf",
    "puts",
    "putchar",
    "fprintf",
    "fputs",
    "fwrite",
    "stderr",
    "abort",
    "__assert_fail",
)
_MOST_TRIES = 220  # in the search for a small counterexample


def tidy(points: float) -> float:
    """Without the dust of floating point, and an int if it is whole."""
    return int(rounded) if (rounded := round(points, 6)) == int(rounded) else rounded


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
        for case in sorted(cases, key=_length):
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
            if not name.startswith("_")  # its judge tells of it in other words
        )

    def _smallest(self, case: tuple[Any, ...], wrong: Wrong) -> str:
        from hypothesis import errors, find, settings, strategies  # slow to import

        failures = [(case, wrong)]
        tries = iter(range(_MOST_TRIES))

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
    stdin: bytes = b""
    steps: int = _MOST_STEPS

    def program(self) -> Program:
        """The file name `@` stands for the submission, when that is C."""
        try:
            return carat_sim.load(*(_own_file() if each == "@" else each for each in self.files))
        except carat_sim.LoadError as error:
            raise Wrong(_without_folder(str(error))[:1500]) from None

    def finish(
        self,
        config: Config | None = None,
        profile: bool = False,
        prepare: Callable[[Simulator], object] = bool,
    ) -> Simulator:
        config = config or self.config
        settings = {"check.memory": "off", **config.settings}
        config = replace(config, max_steps=self.steps, settings=settings)
        program = self.program()
        simulator = Simulator(program, config, args=self.args, stdin=self.stdin, profile=profile)
        prepare(simulator)
        while simulator.run(max(20_000, simulator.instructions // 8)) is None:
            if len(simulator.output) > 1 << 20:
                raise Wrong("the program printed more than 1 MB")
        return simulator


def _without_folder(text: str) -> str:
    return text.replace(str(Path(_current.get().folder, "x"))[:-1], "")


def _own_file() -> Path:
    submission = _current.get()
    if not (path := Path(submission.folder, submission.name)).exists():
        path.write_bytes(submission.source)
    return path


def _own_symbols() -> Symbols:
    try:
        return symbols_of(_own_file())
    except carat_sim.LoadError as error:
        raise Wrong(_without_folder(str(error))[:1500]) from None


def allow_only(*calls: str) -> None:
    """The student's C may call these outside itself, and a few that help with debugging."""
    if others := sorted(_own_symbols().undefined - {*calls, *_HARMLESS}):
        raise Wrong(f"it uses {others[0]}; this lab allows only {', '.join(calls)} and printf")


def global_bytes() -> int:
    """What the variables of the student's C take, static ones included."""
    return _own_symbols().variable_bytes


def between(value: float, nothing: float, full_marks: float) -> float:
    """The share of the points that a measure earns."""
    return min(max((value - nothing) / (full_marks - nothing), 0), 1)


def ending(simulator: Simulator) -> str:
    if not simulator.faults:
        return f"exits with {simulator.status}"
    fault = simulator.faults[0]
    if fault.kind == "steps":
        return f"runs for more than {simulator.instructions:,} instructions"
    place = fault.location
    return f"has a {fault.kind} fault{f' at {Path(place.file).name}:{place.line}' if place else ''}"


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
class Lab:
    number: int
    title: str
    hints: Sequence[str]
    tests: Sequence[Check | Property | Programs]
    runs: Sequence[Run]  # what `lab open` offers
    seconds: float = 1.5  # for one call of a student's function
    preamble: str = ""  # helpers for the student's process; each takes their module first
    folder: Path = Path()  # set when it is loaded
    worth: float | None = None  # set by a course: its tests' points are scaled to this
    extras: Sequence[str] = ()  # its other files that a student gets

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
