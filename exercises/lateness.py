"""How late a piece of work is, and what that costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

_DAY, _MINUTE = timedelta(days=1), timedelta(minutes=1)


class Timing(NamedTuple):
    """What is known of when work was sent. No platform tells all of it."""

    time: datetime | None = None
    is_late: bool = False  # by the platform's own deadline
    late_by: timedelta | None = None  # likewise
    extension: datetime | None = None  # one that was granted on the platform


class Verdict(NamedTuple):
    percent: float = 0  # of its mark that the work loses
    note: str = ""  # empty if it was on time


def _past(time: datetime, deadline: datetime) -> timedelta:
    """A time that names no zone is on the deadline's clock, and such a deadline is on ours."""
    if time.tzinfo:
        return time - deadline.astimezone()
    return time - deadline.replace(tzinfo=None)


def _in_words(span: timedelta) -> str:
    hours, minutes = divmod(math.ceil(span / _MINUTE), 60)
    parts = {"d": hours // 24, "h": hours % 24, "min": minutes}
    return " ".join(f"{count} {unit}" for unit, count in parts.items() if count)


@dataclass(frozen=True)
class LateRules:
    flat_percent: float = 0
    percent_a_day: float = 0  # for each day after the deadline that has begun
    grace_minutes: float = 0

    def verdict(
        self,
        timing: Timing,
        course_due: datetime | None,
        lab_due: datetime | None,
        extensions: list[datetime],
    ) -> Verdict:
        """An extension can only make work less late than it would be without."""
        due = lab_due or course_due
        time, late_by = timing.time, timing.late_by
        # A lab's own date overrules the platform, which overrules the course's.
        if time and due and (lab_due or not timing.is_late):
            late_by = min(_past(time, each) for each in (due, timing.extension) if each)
        elif not timing.is_late:
            return Verdict()
        if not time and late_by and due:
            time = (timing.extension or due) + late_by
        if extensions and not time:
            return Verdict(0, "late, but with an extension and no time, so it loses nothing")
        spans = [_past(time, each) for each in extensions if time]
        if late_by is not None:
            return self._for(min([late_by, *spans]))
        if spans and min(spans) <= _DAY:
            return self._for(min(spans))
        if self.percent_a_day or self.grace_minutes:
            return Verdict(self._percent(1), "late, by a time that is not known, so for one day")
        return Verdict(self.flat_percent, "late")

    def _for(self, span: timedelta) -> Verdict:
        if span / _MINUTE <= self.grace_minutes:
            return Verdict()
        return Verdict(self._percent(math.ceil(span / _DAY)), f"late by {_in_words(span)}")

    def _percent(self, days: int) -> float:
        return min(100, self.flat_percent + days * self.percent_a_day)

    def in_words(self) -> str:
        """For a handout."""
        costs = [f"{self.flat_percent:g}% of its mark"] if self.flat_percent else []
        if self.percent_a_day:
            costs.append(f"{self.percent_a_day:g}% of its mark for each day that has begun")
        grace = f" The first {self.grace_minutes:g} minutes are free." if self.grace_minutes else ""
        return f"Late work loses {', and '.join(costs)}.{grace}" if costs else ""
