"""`carat-sim lab grade`."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from dataclasses import replace

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.reports.text import printable
from exercises.course import Course
from exercises.marking import grading
from exercises.marking.archives import from_host
from exercises.marking.downloads import Download, Student, read_download
from exercises.marking.gradebook import Gradebook
from exercises.marking.grading import Record
from exercises.marking.names import Sender, folded
from exercises.marking.results import Results
from exercises.marking.roster import Person, Roster
from exercises.marking.times import grant_extensions, note_times
from frontends.cli.progress import progress_bar

_MOST_LISTED = 20
Class = list[tuple[Student, list[Person]]]  # each sender, and who they are in the roster


def _identified(students: list[Student], roster: Roster | None) -> Class:
    if not roster:
        return [(each, []) for each in students]
    matches = roster.matches([Sender(each.name, each.id) for each in students])
    return [(student, match.people) for student, match in zip(students, matches, strict=True)]


def _by_each_name(class_: Class) -> dict[str, Student]:
    known: dict[str, Student] = {}
    for student, people in class_:
        for person in people:
            known |= dict.fromkeys((person.name, *person.aliases), student)
    return known | {alias: each for each, _ in class_ for alias in (each.id, each.name) if alias}


def _as_before(student: Student, records: dict[str, Record]) -> Student:
    """Work that came by another way, such as by mail, lacks the platform's id."""
    namesakes = [each for each in records.values() if folded(each.name) == student.key]
    return replace(student, id=namesakes[0].id) if len(namesakes) == 1 else student


def grade(options: Namespace, course: Course) -> None:
    if options.column and not options.roster:
        raise UsageError("--column needs --roster, the gradebook's export")
    roster = Roster(options.roster) if options.roster else None
    book = Gradebook(roster, course, from_host(options.column or "")) if roster else None
    knows = roster.named if roster else lambda name: False
    download = read_download(options.folder, course.labs, options.output, knows)
    results = Results(options.output, course)
    students = list(download.students.values())
    class_ = _identified(students, roster)
    for student, people in class_:
        if roster and people:
            note_times(student, people, roster, course.has_dates)
    strangers = grant_extensions(course.extensions, class_, roster)
    records = {}
    if options.only:
        records = results.earlier_records()
        known = _by_each_name(class_)
        chosen = (known[choose("student", from_host(name), known)] for name in options.only)
        students = [_as_before(each, records) for each in chosen]
    with progress_bar(f"{len(students)} submissions") as advance:
        records |= grading.grade(students, course, options.scheduler, advance)
    rows = results.write(records, download.skipped, book)
    lines = [*_summary(len(students), results, book), *_remarks(rows, download)]
    lines += (f"The extension for {name} fits no student." for name in strangers)
    if _are_times_missing(students, course):
        lines.append(
            "Nothing says when this work was sent, so the course's dates were not applied."
        )
    print(printable("\n".join(lines)))


def _are_times_missing(students: list[Student], course: Course) -> bool:
    timings = (upload.timing for each in students for upload in each.uploads)
    return course.has_dates and not any(each.time or each.late_by for each in timings)


def _summary(count: int, results: Results, book: Gradebook | None) -> list[str]:
    grades, upload = (
        results.folder / results.diverted.get(name, name) for name in ("grades.csv", "upload.csv")
    )
    noun = "submission" if count == 1 else "submissions"
    lines = [f"Graded {count} {noun} into {grades}, with reports."]
    if book:
        lines.append(" ".join([f"Import {upload}.", *book.in_words()]))
    elif upload.exists():
        lines.append(f"{upload} is from an earlier run. Give --roster to bring it up to date.")
    lines += (
        f"{old} has been edited, so the new one is {new}." for old, new in results.diverted.items()
    )
    return lines


def _remarks(rows: list[Record], download: Download) -> list[str]:
    """Each note once, with those whom it concerns, so that a common one hides no other."""
    concerned = defaultdict(list)
    for name, why in download.skipped:
        if "hidden" not in why:
            concerned[why].append(f"skipped {name}")
    for row in rows:
        for note in row.notes:
            concerned[note].append(row.name)
    lines = []
    for note, names in concerned.items():
        more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
        lines.append(f"  {'; '.join(names[:_MOST_LISTED])}{more}: {note}")
    return lines
