"""A published claim, our figure, and the rule that compares them. The rules never vary."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from carat_sim.experiments.measures import Results
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Trial

FACTOR, POINTS = 1.5, 0.10
VERDICTS = ("holds", "holds in trend only", "does not hold", "not tested")
RULES = (
    f"A figure holds if it is within a factor of {FACTOR} of the published value or range; a "
    f"share of a whole must also be within {POINTS * 100:.0f} points; a bound must be met. "
    "Otherwise it holds in trend only if the claim has a question of direction and the answer is "
    "yes, and else it does not hold. A claim is not tested if no run exercises it. A cause is "
    "stated only if a control, which removes that cause, closes at least half of the gap."
)
PERCENT, SMALL_PERCENT, TIMES, NUMBER = "{:.1%}", "{:.2%}", "{:.2f} times", "{:,.1f}"


@dataclass(frozen=True)
class Published:
    text: str
    stated: tuple[float, float]  # a value twice, a range, or a bound and an infinity
    accepted: tuple[float, float]
    form: str  # how to print our figure

    def gap(self, figure: float) -> float:
        return max(self.accepted[0] - figure, figure - self.accepted[1], 0)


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

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not tested"
        if not self.published.gap(self.measured):
            return "holds"
        return "holds in trend only" if self.trend and self.trend.answer else "does not hold"

    @property
    def cause(self) -> str:
        if self.measured is None:
            return self.why_untested
        if self.verdict == "holds":
            return ""
        return self._explained(self.measured)

    def _explained(self, measured: float) -> str:
        gap = self.published.gap
        is_high = measured > self.published.accepted[1]
        tried = [(each, each.figure) for each in self.controls if each.figure is not None]
        tried.sort(key=lambda each: gap(each[1]))
        for control, figure in tried:
            if (measured - figure if is_high else figure - measured) >= gap(measured) / 2:
                outcome = f"{control.change}, it is {self.published.form.format(figure)}"
                return f"{control.cause} Control: {outcome}."
        return "No run shows a cause."


def untestable(text: str, published: str, why: str) -> Claim:
    return Claim(text, Published(published, (-inf, inf), (-inf, inf), ""), None, why_untested=why)


@dataclass(frozen=True)
class Findings:
    columns: Mapping[str, str]  # each heading and its format. A star marks one that is modelled
    rows: Mapping[str, Sequence[float]]
    plotted: Sequence[str]  # columns of one unit
    unit: str
    claims: list[Claim]


@dataclass(frozen=True)
class Experiment:
    name: str
    source: str
    method: str
    trials: Callable[[Scale], Mapping[Key, Trial]]
    findings: Callable[[Results], Findings]
    takes_suite: bool = False  # it can run any programs
