"""A gradebook's own export: who is in the class, and the same file again with the marks in it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from carat_sim import UsageError
from exercises.marking.names import Sender, shared_start
from visualize.spreadsheets import as_text

MAX_SIZE = 20 << 20
_WHOLE_NAMES = ("student", "full name", "name", "student name", "identifier")
_FAMILY_NAMES = ("last name", "surname")
_LOGINS = (
    "username", "sis login id", "login", "github_username", "email address", "email",
    "sis user id", "id number", "student id",
)  # fmt: skip


def _letters(text: str) -> str:
    """Platforms drop accents, spaces and punctuation from the names of files."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


@dataclass(eq=False)
class Person:
    name: str
    id: str  # as a download's names give it
    aliases: set[str]
    row: list[str]

    @property
    def identity(self) -> str:
        return f"{self.id} {' '.join(sorted(self.aliases))}"


class Roster:
    def __init__(self, path: Path) -> None:
        self._delimiter, (self._header, *self._rows) = _read(path)
        self._columns = [each.strip().casefold() for each in self._header]
        for row in self._rows:
            row += [""] * (len(self._header) - len(row))
        if not {*_WHOLE_NAMES, *_FAMILY_NAMES, *_LOGINS} & set(self._columns):
            raise UsageError(
                f"{path} has no column such as Student, Full name, Last name or Username"
            )
        self.people = [each for each in map(self._person, self._rows) if each.aliases]
        self._by_id = {each.id: each for each in self.people if each.id}
        self._by_alias: dict[str, list[Person]] = defaultdict(list)
        for person in self.people:
            for alias in person.aliases:
                self._by_alias[alias].append(person)

    def _cell(self, row: list[str], *names: str) -> str:
        cells = (row[self._columns.index(name)].strip() for name in names if name in self._columns)
        return next(filter(None, cells), "")

    def _person(self, row: list[str]) -> Person:
        given, family = self._cell(row, "first name"), self._cell(row, *_FAMILY_NAMES)
        name = self._cell(row, *_WHOLE_NAMES[:-1]) or f"{given} {family}".strip()
        if "," in name:  # as Canvas has it
            family, _, given = name.partition(",")
        logins = [self._cell(row, each) for each in (*_LOGINS, "identifier")]
        names = [name, given + family, family + given, *logins]
        names += (each.partition("@")[0] for each in logins)
        participant = re.fullmatch(r"\D+ (\d+)", self._cell(row, "identifier"))
        id_ = participant[1] if participant else self._cell(row, "id")
        aliases = set() if name == "Points Possible" else set(filter(None, map(_letters, names)))
        return Person(name or self._cell(row, "identifier", *_LOGINS), id_, aliases, row)

    def candidates(self, name: str, id_: str = "", prefix: str = "") -> list[Person]:
        """GitHub Classroom puts the assignment's name first, as each folder's `prefix`."""
        if id_ in self._by_id:
            return [self._by_id[id_]]
        name = name.removesuffix(f" ({id_})")
        for start in (0, *(at + 1 for at, letter in enumerate(prefix) if letter == "-")):
            fitting = self._by_alias.get(_letters(name[start:]), [])
            if fitting := [each for each in fitting if not (id_ and each.id)]:
                return fitting
        return []

    def owners(self, senders: list[Sender]) -> list[list[Person]]:
        """Who each of a whole class may be."""
        prefix = shared_start({each.name for each in senders if not each.id}, "-")
        return [self.candidates(name, id_, "" if id_ else prefix) for name, id_ in senders]

    def says_late(self, person: Person) -> bool:
        """Moodle's worksheet does."""
        return bool(re.search(r"\blate\b", self._cell(person.row, "status"), re.IGNORECASE))

    def label(self, person: Person) -> str:
        """Their name, with something more if another has it too."""
        if len(self._by_alias.get(_letters(person.name), [])) < 2:
            return person.name
        return f"{person.name} ({self._cell(person.row, *_LOGINS) or person.id})"

    def _column_for(self, title: str) -> int:
        """Moodle's worksheet has one for the grade, and a gradebook one for each assignment."""
        if "maximum grade" in self._columns and "grade" in self._columns:
            return self._columns.index("grade")
        named = re.compile(rf"(assignment: )?{re.escape(title.casefold())}( \(\w+\)| \[.*)?")
        for index, column in enumerate(self._columns):
            if named.fullmatch(column):
                return index
        self._columns.append(title.casefold())
        for row in (self._header, *self._rows):
            row.insert(len(self._columns) - 1, title if row is self._header else "")
        return len(self._columns) - 1

    def with_marks(self, marks: dict[Person, float], title: str, out_of: float) -> tuple[str, str]:
        """The file, and what was done to it. Marks are scaled to any maximum that it states."""
        width = len(self._header)
        column = self._column_for(title)
        most = out_of
        percent = "100" if "(percentage)" in self._columns[column] else ""
        possible = next((row for row in self._rows if row[0].strip() == "Points Possible"), None)
        if possible:
            possible[column] = possible[column] or f"{out_of:g}"
        for person, mark in marks.items():
            stated = possible[column] if possible else self._cell(person.row, "maximum grade")
            stated = stated or percent
            most = float(stated.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", stated) else 0
            text = f"{round(mark * (most or out_of) / out_of, 2):g}"
            person.row[column] = text.replace(".", ",") if "," in stated else text
        writer = csv.writer(output := io.StringIO(), delimiter=self._delimiter, lineterminator="\n")
        writer.writerows(map(_kept_as_text, row) for row in (self._header, *self._rows))
        which = "the new" if len(self._header) > width else "the"
        told = f"{which} column '{self._header[column]}', out of {most or out_of:g}"
        return output.getvalue(), told


def _kept_as_text(cell: str) -> object:
    """A gradebook's own dashes and negative numbers must go back as they came."""
    return cell if re.fullmatch(r"-[\d.,]*", cell) else as_text(cell)


def _read(path: Path) -> tuple[str, list[list[str]]]:
    if path.stat().st_size > MAX_SIZE:
        raise UsageError(f"{path} is larger than the limit of {MAX_SIZE >> 20} MB")
    try:
        text = path.read_bytes().decode("utf-8-sig")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        rows = [
            row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if row
        ]
    except (UnicodeDecodeError, csv.Error):
        raise UsageError(f"{path} is not CSV in UTF-8; export or save it as that") from None
    if len(rows) < 2:
        raise UsageError(f"{path} needs a row of headings, and a row for each student")
    return delimiter, rows
