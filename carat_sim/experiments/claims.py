"""A published claim, our figure, and the rule that compares them. The rules never vary."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, log

from carat_sim.experiments.measures import Results
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Trial

FACTOR, POINTS = 1.5, 0.10
VERDICTS = ("holds", "holds in trend only", "does not hold", "not tested")
RULES = (
    f"A figure holds if it is within a factor of {FACTOR} of the published value or range; a "
    f"share of a whole must also be within {POINTS * 100:.0f} points; a bound must be met. "
    "Otherwise it holds in trend only if the claim has a question of direction and the answer is "
    "yes, and else it does not hold. A claim is not tested if no run exercises it. A control "
    "takes a suspected cause away, and confirms it only by halving the distance to the published "
    "figure, as a ratio, from either side."
)
_OTHER_PROGRAMS = "The paper measured other programs, and this figure varies widely among ours."
PERCENT, SMALL_PERCENT, TIMES, NUMBER = "{:.1%}", "{:.2%}", "{:.2f} times", "{:,.1f}"


@dataclass(frozen=True)
class Published:
    text: str
    stated: tuple[float, float]  # a value twice, a range, or a bound and an infinity
    accepted: tuple[float, float]
    form: str  # how to print our figure

    def gap(self, figure: float) -> float:
        return max(self.accepted[0] - figure, figure - self.accepted[1], 0)

    def distance(self, figure: float) -> float:
        """The logarithm of its ratio to the nearest figure that the paper states."""
        nearest = min(max(figure, self.stated[0]), self.stated[1])
        if figure == nearest:
            return 0.0
        return abs(log(figure / nearest)) if figure * nearest > 0 else inf


def about(low: float, high: float | None = None, form: str = PERCENT) -> Published:
    first = form.format(low)
    text = f"{first.partition(' ')[0]} to {form.format(high)}" if high else first
    return Published(text, (low, high or low), (low / FACTOR, (high or low) * FACTOR), form)


def share(low: float, high: float | None = None) -> Published:
    wide = about(low, high)
    least, most = wide.accepted
    return replace(wide, accepted=(max(least, low - POINTS), min(most, (high or low) + POINTS)))


def under(bound: float, form: str = PERCENT) -> Published:
    return Published(f"at most {form.format(bound)}", (-inf, bound), (-inf, bound), form)


def over(bound: float, form: str = PERCENT) -> Published:
    return Published(f"at least {form.format(bound)}", (bound, inf), (bound, inf), form)


def in_words(words: str, reading: Published) -> Published:
    """For a claim that has no figure of its own, with the one that we hold it to."""
    return replace(reading, text=f"{words} (taken as {reading.text})")


@dataclass(frozen=True)
class Trend:
    question: str
    answer: bool


@dataclass(frozen=True)
class Control:
    cause: str  # a sentence: what may explain a difference
    change: str  # how the control removes it, as in "with 2 MB pages"
    figure: float | None  # None if nothing was left to measure


@dataclass(frozen=True)
class Claim:
    text: str
    published: Published
    measured: float | None  # None if no run exercises the claim
    is_exact: bool = True  # a count, as opposed to modelled cycles or energy
    trend: Trend | None = None
    controls: Sequence[Control] = ()
    why_untested: str = "No run exercises it."
    suspect: str = ""  # what may be the cause, if no control confirms one

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not tested"
        if not self.published.gap(self.measured):
            return "holds"
        return "holds in trend only" if self.trend and self.trend.answer else "does not hold"

    def confirms(self, control: Control) -> bool:
        if self.measured is None or control.figure is None:
            return False
        before, after = map(self.published.distance, (self.measured, control.figure))
        return after <= before / 2 if before < inf else not self.published.gap(control.figure)

    @property
    def tried(self) -> list[Control]:
        """The controls that gave a figure, the nearest to the paper's first."""
        if self.verdict in ("holds", "not tested"):
            return []
        known = {each: each.figure for each in self.controls if each.figure is not None}
        return sorted(known, key=lambda each: self.published.distance(known[each]))

    @property
    def confirmed(self) -> Control | None:
        return next(filter(self.confirms, self.tried), None)

    @property
    def cause(self) -> str:
        if self.measured is None:
            return self.why_untested
        if self.verdict == "holds":
            return ""
        if self.confirmed:
            return self.confirmed.cause
        suspect = self.suspect or (self.tried[0].cause if self.tried else _OTHER_PROGRAMS)
        return f"Unconfirmed: {suspect}"


def untestable(text: str, published: str, why: str) -> Claim:
    return Claim(text, Published(published, (-inf, inf), (-inf, inf), ""), None, why_untested=why)


@dataclass(frozen=True)
class Findings:
    columns: Mapping[str, str]  # each heading and its format. A star marks one that is modelled
    rows: Mapping[str, Sequence[float]]
    plotted: Sequence[str]  # columns of one unit
    unit: str
    claims: list[Claim]
    lessons: Sequence[tuple[bool, str]] = ()  # each sentence, and whether the runs bear it out


@dataclass(frozen=True)
class Figure:
    """One that a suite may give the published value of, for any of its programs."""

    text: str
    form: str
    measure: Callable[[Results, str], float]


@dataclass(frozen=True)
class Experiment:
    name: str
    source: str
    method: str
    trials: Callable[[Scale], Mapping[Key, Trial]]
    findings: Callable[[Results], Findings]
    takes_suite: bool = False  # it can run any programs
    figures: Mapping[str, Figure] = field(default_factory=dict)
