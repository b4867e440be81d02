"""A lab's handout, with the points that a course gives it."""

from __future__ import annotations

import re

from exercises.course import Course
from exercises.kit import Lab

_TOTAL = re.compile(r"(\*\*Points:\*\* )[\d.]*\d")
_TASKS = re.compile(r"(?<=\| Points \|\n)(\|.*\n?)+")
_CELL = re.compile(r"[\d.]+(?= \|$)", re.MULTILINE)


def handout(lab: Lab, course: Course) -> str:
    text = (lab.folder / "README.md").read_text(encoding="utf-8-sig")
    if lab.worth is not None:
        points = iter(lab.test_points)  # the table of tasks has a row for each test

        def scaled(table: re.Match[str]) -> str:
            return _CELL.sub(lambda cell: str(next(points, cell[0])), table[0])

        text = _TASKS.sub(scaled, _TOTAL.sub(rf"\g<1>{lab.points}", text))
    if not _TOTAL.search(text):
        text += f"\n**Points:** {lab.points}.\n"
    if course.title != Course.title:
        text += f"\nThis lab is part of: {course.title}\n"
    if due := course.lab_dues.get(lab.name, course.due):
        text += f"\nIt is due on {due:%Y-%m-%d at %H:%M}.\n"
    if rules := course.late.in_words():
        text += f"\n{rules}\n"
    return text
