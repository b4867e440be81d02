"""The roster again, with marks and feedback in it, to import into the gradebook."""

from __future__ import annotations

import difflib
import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from carat_sim import UsageError
from exercises.checking import added_up
from exercises.course import Course
from exercises.kit import Lab
from exercises.marking.grading import Record
from exercises.marking.roster import ABOUT_PEOPLE, Person, Roster
from exercises.marking.sheet import Row, Sheet
from visualize.spreadsheets import as_text

# Canvas has "NAME (ID)", Moodle "Assignment: NAME (Real)", and Blackboard "NAME [Total Pts: ...".
_HEADING = re.compile(r"(?:assignment: )?(?P<name>.*?)(?: \((?P<kind>\w+)\)| \[.*)?", re.DOTALL)
_BLACKBOARD_MOST = re.compile(r"\[total pts: (?:up to )?([\d.,]*\d)", re.IGNORECASE)
_EARLIER_REPORT = re.compile(r'<pre class="carat-sim">.*?</pre>', re.DOTALL)
_LONGEST_REPORT = 20_000  # a spreadsheet's cell holds only so much
Reporter = Callable[[Record, list[Lab]], str]


@dataclass
class Column:
    index: int
    labs: list[Lab]  # whose total it gets
    feedback: int | None = None
    is_new: bool = False


def _tidy(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", heading).casefold().split())


def _parts(heading: str) -> tuple[str, str]:
    """The assignment's name, and what the gradebook put after it in brackets."""
    found = _HEADING.fullmatch(_tidy(heading))
    assert found
    return found["name"], found["kind"] or ""


def _existing(sheet: Sheet, name: str, labs: list[Lab]) -> Column | None:
    """The column of an assignment. Moodle's gradebook may show one mark in several ways."""
    parts = list(map(_parts, sheet.header))
    name = _tidy(name)
    exact = [index for index, heading in enumerate(sheet.header) if _tidy(heading) == name]
    named = [at for at, (own, kind) in enumerate(parts) if own == name and kind != "feedback"]
    numeric = [index for index in named if parts[index][1] != "letter"]
    points = [index for index in numeric if parts[index][1] != "percentage"]
    fitting = exact or points or numeric
    if len(fitting) > 1:
        headings = " and ".join(f"'{sheet.header[index]}'" for index in fitting)
        raise UsageError(f"{sheet.path} has the columns {headings}; choose one with --column")
    if not fitting:
        return None
    (index,) = fitting
    if index in map(sheet.column, ABOUT_PEOPLE):
        raise UsageError(f"the column '{sheet.header[index]}' is not for marks; give --column")
    feedback = parts[index][0], "feedback"
    return Column(index, labs, parts.index(feedback) if feedback in parts else None)


def _column(sheet: Sheet, names: list[str], labs: list[Lab]) -> Column:
    """The first of these that is there, or else a new one."""
    for name in names:
        if found := _existing(sheet, name, labs):
            return found
    return Column(sheet.add_column(str(as_text(names[0]))), labs, is_new=True)


def _chosen_column(sheet: Sheet, name: str, labs: list[Lab]) -> Column:
    """A slip of the finger must not make a new assignment, but `Lab 4` may follow `Lab 3`."""
    digits = re.findall(r"\d+", name)
    names = [own for own, _ in map(_parts, sheet.header) if re.findall(r"\d+", own) == digits]
    near = difflib.get_close_matches(_tidy(name), names, cutoff=0.75)
    if near and not _existing(sheet, name, labs):
        raise UsageError(
            f"{sheet.path} has no column '{name}'; did you mean: {', '.join(near)}? "
            "If it is new, add its heading to that file"
        )
    return _column(sheet, [name], labs)


def _number(text: str) -> float | None:
    """Such as `25`, `25.00`, `25,00` or `1,000.00`."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", text):
        return float(text.replace(",", ""))
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else None


class Gradebook:
    """It is planned before any work is marked, so that a mistake is reported at once."""

    def __init__(self, roster: Roster, course: Course, chosen: str) -> None:
        self.roster, self._sheet = roster, roster.sheet
        self._columns = self._plan(course, chosen)
        for column in self._columns:
            if roster.maxima and not roster.maxima[column.index].strip():
                roster.maxima[column.index] = str(added_up(lab.points for lab in column.labs))
            for person in roster.people:
                self._maximum(column, person.row)

    def _plan(self, course: Course, chosen: str) -> list[Column]:
        sheet, labs = self._sheet, course.labs
        grade = sheet.column("grade")
        if grade is not None and sheet.column("maximum grade") is not None:
            return [Column(grade, labs, sheet.column("feedback comments"))]  # Moodle's worksheet
        if chosen:
            return [_chosen_column(sheet, chosen, labs)]
        if not course.is_whole or (course.is_by_name and len(labs) > 1):
            return [_column(sheet, [lab.name], [lab]) for lab in labs]
        only_lab = [labs[0].name] if len(labs) == 1 else []
        names = [*only_lab, course.title] if course.is_by_name else [course.title, *only_lab]
        return [_column(sheet, names, labs)]

    def _stated(self, column: Column, row: Row) -> str:
        """The maximum, in the gradebook's own words."""
        heading = self._sheet.header[column.index]
        if self.roster.maxima:
            return self.roster.maxima[column.index].strip()
        if found := _BLACKBOARD_MOST.search(heading):
            return found[1]
        return (
            "100" if _parts(heading)[1] == "percentage" else self._sheet.cell(row, "maximum grade")
        )

    def _maximum(self, column: Column, row: Row) -> float | None:
        stated = self._stated(column, row)
        if stated and _number(stated) is None:
            heading = self._sheet.header[column.index]
            raise UsageError(
                f"{self._sheet.path}: the maximum of '{heading}' is '{stated}', not a number"
            )
        return _number(stated)

    def fill(self, records: dict[Person, Record], report: Reporter) -> bytes:
        """Every other cell goes back as it came."""
        for column in self._columns:
            for person, record in records.items():
                marked = [record.results[e.name] for e in column.labs if e.name in record.results]
                if marked:
                    self._put_mark(column, person.row, added_up(each["score"] for each in marked))
                if column.feedback is not None:
                    before = person.row[column.feedback]
                    person.row[column.feedback] = _with_report(before, report(record, column.labs))
        return self._sheet.saved()

    def _put_mark(self, column: Column, row: Row, mark: float) -> None:
        out_of = added_up(lab.points for lab in column.labs)
        scaled = mark * (self._maximum(column, row) or out_of) / out_of
        text = f"{round(scaled, 2):.10g}"
        has_decimal_comma = re.fullmatch(r"\d+,\d+", self._stated(column, row))
        row[column.index] = text.replace(".", ",") if has_decimal_comma else text

    def in_words(self) -> list[str]:
        lines = []
        for column in self._columns:
            out_of = added_up(lab.points for lab in column.labs)
            maxima = (self._maximum(column, each.row) for each in self.roster.people)
            most = next(filter(None, maxima), out_of)
            which = "the new" if column.is_new else "the"
            heading = self._sheet.header[column.index]
            lines.append(f"The marks are in {which} column '{heading}', out of {most:g}.")
            if column.feedback is not None:
                lines.append(f"The reports are in '{self._sheet.header[column.feedback]}'.")
        return lines


def _with_report(feedback: str, report: str) -> str:
    """Moodle takes feedback as HTML. What an instructor wrote stays, and our last report goes."""
    if len(report) > _LONGEST_REPORT:
        report = report[:_LONGEST_REPORT] + "\n(The rest is cut off.)"
    text = html.escape(report, quote=False).encode("ascii", "xmlcharrefreplace").decode()
    return f'{_EARLIER_REPORT.sub("", feedback)}<pre class="carat-sim">{text}</pre>'
