"""When each student sent their work, by the roster, and what extensions they have."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import lru_cache
from statistics import mode

from carat_sim import UsageError
from exercises.lateness import Timing
from exercises.marking.downloads import Student
from exercises.marking.names import letters, spellings
from exercises.marking.roster import Person, Roster

_SENT = ("last modified (submission)", "submission_timestamp", "submitted at")
# Moodle's status is like "Submitted for grading - 2 days 3 hours late - Graded".
_SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
_AMOUNT = re.compile(rf"(\d{{1,4}}) ({'|'.join(_SECONDS)})[a-z]*", re.IGNORECASE)
_LATE = re.compile(rf"((?:{_AMOUNT.pattern} )*)\blate\b", re.IGNORECASE)
_EXTENDED = re.compile(r"extension granted until:? (.*?)(?= - |$)", re.IGNORECASE)
_DAY_OR_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-]\d")


def _zone(name: str | None, offset: int | None) -> int | None:
    """A name such as CST is that of several zones."""
    if name and offset is None:
        raise ValueError(name)
    return offset


def _moment(text: str, person: Person, roster: Roster) -> datetime | None:
    from dateutil import parser  # few runs need it

    if text in ("", "-"):
        return None
    where = f"{roster.sheet.path}: {person.name}'s time '{text}'"
    numbers = _DAY_OR_MONTH.search(text)
    if numbers and int(numbers[1]) != int(numbers[2]) and max(map(int, numbers.groups())) <= 12:
        raise UsageError(f"{where} has two meanings; write it as 2027-03-01 17:00")
    try:
        # dateutil would take GMT+2 as POSIX does, for two hours behind.
        plain = re.sub(r"(GMT|UTC) ?(?=[+-]\d)", " ", text)
        moment: datetime = parser.parse(plain, default=datetime.min, tzinfos=_zone)
    except (ValueError, OverflowError):
        moment = datetime.min
    if moment.year == 1:
        raise UsageError(
            f"{where} cannot be read; write it as 2027-03-01 17:00, or with +01:00 for a zone"
        )
    return moment


@lru_cache(maxsize=1)
def _usual_date(roster: Roster) -> str:
    return mode(roster.sheet.cell(each.row, "due date") for each in roster.people)


def _timing(person: Person, roster: Roster, needs_dates: bool) -> Timing:
    sheet = roster.sheet
    status = " ".join(sheet.cell(person.row, "status").split())
    late = _LATE.search(status)
    amounts = _AMOUNT.findall(late[1]) if late else []
    seconds = sum(int(count) * _SECONDS[unit.lower()] for count, unit in amounts)
    timing = Timing(is_late=bool(late), late_by=timedelta(seconds=seconds) or None)
    if not needs_dates:
        return timing
    own_date = sheet.cell(person.row, "due date")  # a column only if some have an override
    if extended := _EXTENDED.search(status):
        own_date = extended[1]
    elif own_date == _usual_date(roster):
        own_date = ""
    return timing._replace(
        time=_moment(sheet.cell(person.row, *_SENT), person, roster),
        extension=_moment(own_date, person, roster),
    )


def note_times(student: Student, people: list[Person], roster: Roster, needs_dates: bool) -> None:
    """A group's members share one submission, so it is late only if it is late for all."""
    timings = [_timing(each, roster, needs_dates) for each in people]
    told = min(timings, key=lambda each: (each.is_late, not each.extension))
    for index, upload in enumerate(student.uploads):
        own = upload.timing
        timing = told._replace(time=own.time or told.time, is_late=own.is_late or told.is_late)
        student.uploads[index] = upload._replace(timing=timing)


def grant_extensions(
    extensions: dict[str, datetime],
    class_: list[tuple[Student, list[Person]]],
    roster: Roster | None,
) -> list[str]:
    """A group has those of its members. Returns the names that fit nobody."""
    strangers = []
    for name, moment in extensions.items():
        people = _people_called(name, roster) if roster else []
        senders = [student for student, own in class_ if set(own) & set(people)]
        if not people:
            senders = [student for student, _ in class_ if _is_called(student, name)]
        if len(people or senders) > 1:
            raise UsageError(f"the extension for {name} fits several students; give an id instead")
        if not people and not senders:
            strangers.append(name)
        for student in senders:
            student.extensions.append(moment)
    return strangers


def _people_called(name: str, roster: Roster) -> list[Person]:
    if person := roster.with_id(name):
        return [person]
    return list({person for each in spellings(name) for person in roster.named(each)})


def _is_called(student: Student, name: str) -> bool:
    own = student.name.removesuffix(f" ({student.id})")
    return name == student.id or letters(own) in spellings(name)
