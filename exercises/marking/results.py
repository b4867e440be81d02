"""The folder of results. It never replaces a file that someone has edited since it was written."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Any

from carat_sim import UsageError
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises.checking import added_up, as_text
from exercises.course import Course
from exercises.kit import Lab
from exercises.marking.archives import for_host
from exercises.marking.gradebook import Gradebook
from exercises.marking.grading import Record
from exercises.marking.names import Sender
from exercises.marking.roster import Person, Roster
from visualize.spreadsheets import as_csv

FORMAT = 1
_LEDGER = ".carat-grades.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_names(names: Iterable[str]) -> Iterator[str]:
    """Safe on any file system, and different even where case is ignored."""
    taken = set()
    for name in names:
        stem = re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", name).strip(". ")[:60] or "_"
        found = f"{stem}.txt"
        numbers = count(2)
        while found.casefold() in taken:
            found = f"{stem} ({next(numbers)}).txt"
        taken.add(found.casefold())
        yield for_host(found)


def _terms(course: Course) -> str:
    """What must be the same for all of a class. An extension is one student's, so it may change."""
    labs = [(lab.name, lab.points) for lab in course.labs]
    late, due = course.late, course.due and course.due.replace(tzinfo=None)
    terms = f"{labs} {course.seed!r} {late.flat_percent} {due}"
    lab_dates = [str(course.lab_dues.get(lab.name, "")) for lab in course.labs]
    if late.percent_a_day or late.grace_minutes or any(lab_dates):
        terms += f" {late.percent_a_day} {late.grace_minutes} {lab_dates}"
    return terms


@dataclass
class Line:
    """Of grades.csv. A group's record is on a line for each of its members."""

    record: Record
    group: str = ""


class Results:
    def __init__(self, folder: Path, course: Course) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"cannot write results to {folder}: it is a file")
        self.folder, self._course = folder, course
        self.diverted: dict[str, str] = {}  # an edited file, and where its new contents went
        self._terms = _digest(_terms(course).encode())
        self._ledger: dict[str, Any] = {"format": FORMAT, "written": {}}
        if (path := folder / _LEDGER).exists():
            try:
                self._ledger = json.loads(path.read_bytes())
                is_usable = self._ledger["format"] == FORMAT
                is_usable &= isinstance(self._ledger["written"], dict)
            except (ValueError, LookupError, TypeError):
                is_usable = False
            if not is_usable:
                raise UsageError(f"{path} is damaged, or from a newer carat-sim; choose another -o")

    def earlier_records(self) -> dict[str, Record]:
        """For regrading some students beside the others."""
        if "terms" not in self._ledger:
            raise UsageError(f"{self.folder} has no grades yet, so grade the whole class first")
        if self._ledger["terms"] != self._terms:
            raise UsageError(f"{self.folder} was graded with other labs, points, seed or lateness")
        return {key: Record(**each) for key, each in self._ledger.get("records", {}).items()}

    def _write(self, name: str, contents: str | bytes) -> None:
        data = contents if isinstance(contents, bytes) else contents.encode(errors="replace")
        wanted = Path(name)
        for number in count(1):
            path = wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted
            ours = _digest(data), self._ledger["written"].get(path.as_posix())
            if (
                not (self.folder / path).exists()
                or _digest((self.folder / path).read_bytes()) in ours
            ):
                break
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / path, data)
        self._ledger["written"][path.as_posix()] = ours[0]
        if path != wanted:
            self.diverted[name] = path.as_posix()

    def write(
        self, by_key: dict[str, Record], nobodys: list[tuple[str, str]], book: Gradebook | None
    ) -> list[Record]:
        """Returns the rows of grades.csv."""
        self._ledger |= {"terms": self._terms, "records": {k: asdict(r) for k, r in by_key.items()}}
        course = self._course
        sent = sorted(by_key.values(), key=lambda each: each.name)
        lines = list(map(Line, sent))
        if book:
            lines, owners = _match(sent, book.roster)
            self._write("upload.csv", book.fill(owners, _report))
        records = [each.record for each in lines]
        self._write("grades.csv", as_csv([_row(each, course) for each in lines]))
        self._write("summary.csv", as_csv(list(_summary(sent, course))))
        self._write("leaderboard.csv", as_csv(_leaderboard(sent)))
        files = [(each.name, *file) for each in sent for file in each.files]
        files += (("", name, f"skipped: {reason}") for name, reason in nobodys)
        self._write(
            "files.csv", as_csv([{"student": s, "file": f, "fate": w} for s, f, w in files])
        )
        for record, name in zip(records, file_names(each.name for each in records), strict=True):
            self._write(f"reports/{name}", _report(record, course.labs, course.title))
        write_atomically(self.folder / _LEDGER, json.dumps(self._ledger).encode())
        return records


def _match(sent: list[Record], roster: Roster) -> tuple[list[Line], dict[Person, Record]]:
    """A line for everyone, even those who sent nothing, and the record that each is marked by."""
    lines = []
    owners: dict[Person, Record] = {}
    matches = roster.matches([Sender(each.name, each.id) for each in sent])
    for record, match in zip(sent, matches, strict=True):
        if match.problem:
            notes = [*record.notes, f"{match.problem}, so upload.csv lacks this mark"]
            lines.append(Line(replace(record, notes=notes)))
        for person in match.people:
            shown = replace(record, notes=list(record.notes))
            if match.is_group:
                shown.name, shown.id = roster.label(person), person.id
            if (first := owners.setdefault(person, record)) is not record:
                shown.notes.append(
                    f"the roster takes this for {first.name}; the better total goes up"
                )
                owners[person] = max(first, record, key=lambda each: each.total or 0)
            lines.append(Line(shown, record.name if match.is_group else ""))
    senders = {*owners, *(person for match in matches for person in match.suspects)}
    absent = (each for each in roster.people if each not in senders)
    lines += (Line(Record(roster.label(each), each.id, notes=["sent nothing"])) for each in absent)
    return lines, owners


def _row(line: Line, course: Course) -> dict[str, object]:
    record = line.record
    scores = {lab.name: record.results.get(lab.name, {}).get("score") for lab in course.labs}
    return {
        "student": record.name,
        **scores,
        "total": record.total,
        "max_total": added_up(lab.points for lab in course.labs),
        "id": record.id,
        "notes": "; ".join(record.notes),
        **({"group": line.group} if line.group else {}),
    }


def _summary(records: list[Record], course: Course) -> Iterator[dict[str, object]]:
    for lab in course.labs:
        results = [each.results[lab.name] for each in records if lab.name in each.results]
        for index, (test, points) in enumerate(zip(lab.tests, lab.test_points, strict=True)):
            scores = [each["tests"][index]["score"] for each in results]
            yield {
                "lab": lab.name,
                "test": test.name,
                "points": points,
                "marked": len(scores),
                "full_marks": scores.count(points),
                "zero": scores.count(0),
                "mean": round(mean(scores), 2) if scores else None,
            }


def _leaderboard(records: list[Record]) -> list[dict[str, object]]:
    results = ((each.name, result) for each in records for result in each.results.values())
    places = sorted((r["name"], r["measure"], who) for who, r in results if r["measure"])
    return [{"lab": lab, "student": who, "modelled_cost": cost} for lab, cost, who in places]


def _report(record: Record, labs: list[Lab], title: str = "") -> str:
    results = [record.results[lab.name] for lab in labs if lab.name in record.results]
    score, most = added_up(e["score"] for e in results), added_up(lab.points for lab in labs)
    total = f"{score}/{most}" if results else "not marked"
    parts = [f"{record.name}: {total}\n{title}".rstrip(), "\n".join(record.notes)]
    parts += map(as_text, results)
    parts.append("\n".join(f"{name}: {fate}" for name, fate in record.files))
    return printable("\n\n".join(filter(None, parts))) + "\n"
