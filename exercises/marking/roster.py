"""A gradebook's own export: who is in the class, and whose each piece of work is."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from exercises.marking.names import Sender, folded, letters, shared_start, words
from exercises.marking.sheet import Row, Sheet

_WHOLE_NAMES = ("student", "full name", "name", "student name")
_FAMILY_NAMES = ("last name", "surname")
_LOGINS = (
    "username", "sis login id", "login", "github_username", "email address", "email",
    "sis user id", "id number", "student id",
)  # fmt: skip
_GROUPS = ("group", "group name")
_NAMING = (*_WHOLE_NAMES, "identifier", *_FAMILY_NAMES, *_LOGINS)
ABOUT_PEOPLE = (*_NAMING, *_GROUPS, "first name", "id")


def _plain(id_: str) -> str:
    """A spreadsheet may save 101 as `101.0`, or as `="101"`."""
    number = re.fullmatch(r'(\d+)[.,]0+|="(\d+)"', id_)
    return number[1] or number[2] if number else id_


@dataclass(eq=False)
class Person:
    name: str
    id: str  # as a download's names give it
    aliases: set[str]
    group: str
    row: Row

    @property
    def identity(self) -> str:
        return f"{self.id} {' '.join(sorted(self.aliases))}"

    def may_be(self, name: str) -> bool:
        """Whether it has two of their names: as whole words, or run together as Canvas has them."""
        own, others = _name_parts(self.name), set[str]().union(*_name_parts(name))
        if sum(bool(forms & others) for forms in own) >= min(2, len(own)) > 0:
            return True
        rest, found = letters(name), 0
        unused = sorted(set[str]().union(*own), key=len, reverse=True)
        while start := next((each for each in unused if rest.startswith(each)), None):
            unused.remove(start)
            rest, found = rest.removeprefix(start), found + 1
        return not rest and found >= 2


def _name_parts(name: str) -> list[set[str]]:
    """The forms of each word. An archive may have garbled its accents, so one leaves those out."""
    parts = re.split(r"[-\s,_]+", folded(name))
    return [{letters(e), re.sub("[^a-z]", "", e)} - {""} for e in parts if letters(e)]


class Match(NamedTuple):
    people: list[Person]  # one, or a group's members, or nobody
    is_group: bool = False
    problem: str = ""  # why it is nobody's
    suspects: tuple[Person, ...] = ()  # and whose it may be


def _unless_several(people: list[Person]) -> Match:
    if len(people) == 1:
        return Match(people)
    return Match([], problem="several rows of the roster fit", suspects=tuple(people))


class Roster:
    def __init__(self, path: Path) -> None:
        self.sheet = Sheet(path, _NAMING)
        rows = self.sheet.rows
        self.maxima = next((row for row in rows if "pointspossible" in map(letters, row)), None)
        everyone = (self._person(row) for row in rows if row is not self.maxima)
        self.people = [each for each in everyone if each.aliases]
        self._by_id = {each.id: each for each in self.people if each.id}
        self._by_alias: dict[str, list[Person]] = defaultdict(list)
        self._by_group: dict[str, list[Person]] = defaultdict(list)
        for person in self.people:
            if letters(person.group):
                self._by_group[letters(person.group)].append(person)
            for alias in person.aliases:
                self._by_alias[alias].append(person)

    def _person(self, row: Row) -> Person:
        cell = self.sheet.cell
        given, family = cell(row, "first name"), cell(row, *_FAMILY_NAMES)
        name = cell(row, *_WHOLE_NAMES) or f"{given} {family}".strip()
        if "," in name:  # as Canvas has it
            family, _, given = name.partition(",")
        logins = [_plain(cell(row, each)) for each in (*_LOGINS, "identifier")]
        names = [name, given + family, family + given, *logins]
        names += (each.partition("@")[0] for each in logins)
        participant = re.fullmatch(r"\D+\s(\d+)", cell(row, "identifier"))
        return Person(
            name=name or cell(row, "identifier", *_LOGINS),
            id=participant[1] if participant else _plain(cell(row, "id")),
            aliases=set(filter(None, map(letters, names))),
            group=_plain(cell(row, *_GROUPS)),
            row=row,
        )

    def named(self, name: str) -> list[Person]:
        """Those who have this name, login or email."""
        return self._by_alias.get(letters(name), [])

    def with_id(self, id_: str) -> Person | None:
        return self._by_id.get(id_)

    def _group(self, name: str) -> Match | None:
        members = self._by_group.get(letters(name), [])
        if len({tuple(words(each.group)) for each in members}) > 1:  # such as 1-11 and 11-1
            members = [each for each in members if words(each.group) == words(name)]
        return Match(members, is_group=True) if members else None

    def _match_by_id(self, name: str, id_: str) -> Match:
        """An id counts only if the name agrees, since Moodle numbers groups as it does people."""
        person = self.with_id(id_)
        if person and person.aliases & {letters(name), letters(name + id_)}:
            return Match([person])
        if group := self._group(name):
            return group
        if person and person.may_be(name):
            return Match([person])
        if people := [each for each in self.named(name) if not each.id]:
            return _unless_several(people)
        other = f" ({id_} is the id of {person.name})" if person else ""
        return Match([], problem=f"no row of the roster fits{other}")

    def _match_by_name(self, name: str, prefix: str) -> Match:
        """GitHub Classroom puts the assignment's name first, as each folder's `prefix`."""
        for start in (0, *(at + 1 for at, letter in enumerate(prefix) if letter == "-")):
            if people := self.named(name[start:]):
                return _unless_several(people)
            if group := self._group(name[start:]):
                return group
        return Match([], problem="no row of the roster fits")

    def matches(self, senders: list[Sender]) -> list[Match]:
        """Whose the work of each of a whole class is."""
        prefix = shared_start({each.name for each in senders if not each.id}, "-")
        found = [
            self._match_by_id(name.removesuffix(f" ({id_})"), id_)
            if id_
            else self._match_by_name(name, prefix)
            for name, id_ in senders
        ]
        # Senders with different ids are different people, even if the roster has but one name.
        numbered = [index for index, each in enumerate(senders) if each.id]
        claims = Counter(person for index in numbered for person in found[index].people)
        for index in numbered:
            if any(claims[person] > 1 for person in found[index].people):
                suspects = tuple(found[index].people)
                found[index] = Match([], problem="another sender has this name", suspects=suspects)
        return found

    def label(self, person: Person) -> str:
        """Their name, with something more if another has it too."""
        if len(self.named(person.name)) < 2:
            return person.name
        return f"{person.name} ({self.sheet.cell(person.row, *_LOGINS) or person.id})"
