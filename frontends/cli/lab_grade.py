"""`carat-sim lab grade`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from carat_sim.config import choose
from carat_sim.reports.text import printable
from exercises.course import Course
from exercises.marking import grading
from exercises.marking.downloads import Download, Student, read_download
from exercises.marking.grading import Record
from exercises.marking.names import Sender, folded
from exercises.marking.results import Results
from exercises.marking.roster import Roster
from frontends.cli.progress import progress_bar

_MOST_REMARKS = 20


def _with_roster(students: list[Student], roster: Roster | None) -> dict[str, Student]:
    """Note any lateness that it tells of. Returns the students by each name that they have."""
    known: dict[str, Student] = {}
    senders = [Sender(each.name, each.id) for each in students]
    for student, people in zip(students, roster.owners(senders) if roster else [], strict=False):
        if roster and len(people) == 1:
            known |= dict.fromkeys((people[0].name, *people[0].aliases), student)
            if roster.says_late(people[0]):
                student.uploads = [each._replace(is_late=True) for each in student.uploads]
    return known | {alias: each for each in students for alias in (each.id, each.name) if alias}


def _as_before(student: Student, records: dict[str, Record]) -> Student:
    """Work that came by another way, such as by mail, lacks the platform's id."""
    namesakes = [each for each in records.values() if folded(each.name) == student.key]
    return replace(student, id=namesakes[0].id) if len(namesakes) == 1 else student


def grade(options: Namespace, course: Course) -> None:
    roster = Roster(options.roster) if options.roster else None
    knows = roster.candidates if roster else lambda name: False
    download = read_download(options.folder, course.labs, options.output, knows)
    results = Results(options.output, course)
    students = list(download.students.values())
    known = _with_roster(students, roster)
    records = {}
    if options.only:
        records = results.earlier_records()
        chosen = (known[choose("student", name, known)] for name in options.only)
        students = [_as_before(each, records) for each in chosen]
    with progress_bar(f"{len(students)} submissions") as advance:
        records |= grading.grade(students, course, options.scheduler, advance)
    rows = results.write(records, download.skipped, roster)
    print(printable("\n".join(_summary(len(students), rows, download, results))))


def _summary(count: int, rows: list[Record], download: Download, results: Results) -> list[str]:
    grades, upload = (
        results.folder / results.diverted.get(name, name) for name in ("grades.csv", "upload.csv")
    )
    noun = "submission" if count == 1 else "submissions"
    lines = [f"Graded {count} {noun} into {grades}, with reports."]
    if results.column:
        lines.append(f"Import {upload}. The marks are in {results.column}.")
    elif upload.exists():
        lines.append(f"{upload} is from an earlier run. Give --roster to bring it up to date.")
    lines += (
        f"{old} has been edited, so the new one is {new}." for old, new in results.diverted.items()
    )
    remarks = [f"skipped {name}: {why}" for name, why in download.skipped if "hidden" not in why]
    remarks += (f"{each.name}: {'; '.join(each.notes)}" for each in rows if each.notes)
    lines += (f"  {each}" for each in remarks[:_MOST_REMARKS])
    if len(remarks) > _MOST_REMARKS:
        lines.append(f"  and {len(remarks) - _MOST_REMARKS} more, in {grades.name} and files.csv")
    return lines
