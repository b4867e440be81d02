"""The folder of results. It never replaces a file that someone has edited since it was written."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Any

from carat_sim import UsageError
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises.checking import added_up, as_text
from exercises.course import Course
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
        yield found


class Results:
    def __init__(self, folder: Path, course: Course) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"cannot write results to {folder}: it is a file")
        self.folder, self._course = folder, course
        self.diverted: dict[str, str] = {}  # an edited file, and where its new contents went
        self.column = ""  # where in upload.csv the marks went
        labs = [(lab.name, lab.points) for lab in course.labs]
        self._terms = _digest(f"{labs} {course.seed!r} {course.late_penalty} {course.due}".encode())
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
            raise UsageError(f"{self.folder} was graded with other labs, points, seed or penalty")
        return {key: Record(**each) for key, each in self._ledger.get("records", {}).items()}

    def _write(self, name: str, text: str) -> None:
        data = text.encode(errors="replace")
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
        self, by_key: dict[str, Record], nobodys: list[tuple[str, str]], roster: Roster | None
    ) -> list[Record]:
        """Returns the rows of grades.csv."""
        self._ledger |= {"terms": self._terms, "records": {k: asdict(r) for k, r in by_key.items()}}
        course = self._course
        records = sorted(by_key.values(), key=lambda each: each.name)
        most = added_up(lab.points for lab in course.labs)
        if roster:
            marks = _match(records, roster)
            text, self.column = roster.with_marks(marks, course.title, most)
            self._write("upload.csv", text)
        self._write("grades.csv", as_csv([_row(each, course, most) for each in records]))
        self._write("summary.csv", as_csv(list(_summary(records, course))))
        self._write("leaderboard.csv", as_csv(_leaderboard(records)))
        files = [(each.name, *file) for each in records for file in each.files]
        files += (("", name, f"skipped: {reason}") for name, reason in nobodys)
        self._write(
            "files.csv", as_csv([{"student": s, "file": f, "fate": w} for s, f, w in files])
        )
        for record, name in zip(records, file_names(each.name for each in records), strict=True):
            self._write(f"reports/{name}", _report(record, course, most))
        write_atomically(self.folder / _LEDGER, json.dumps(self._ledger).encode())
        return records


def _match(records: list[Record], roster: Roster) -> dict[Person, float]:
    """Those who sent nothing get a record too."""
    owners: dict[Person, Record] = {}
    fitting = roster.owners([Sender(each.name, each.id) for each in records])
    for record, people in zip(records, fitting, strict=True):
        if len(people) != 1:
            why = "several rows of the roster fit" if people else "no row of the roster fits"
            record.notes.append(f"{why}, so upload.csv lacks this mark")
        elif (first := owners.setdefault(people[0], record)) is not record:
            record.notes.append(f"the roster takes this for {first.name}; the better total goes up")
            owners[people[0]] = max(first, record, key=lambda each: each.total or 0)
    senders = {person for people in fitting for person in people}
    absent = (each for each in roster.people if each not in senders)
    records += (Record(roster.label(each), each.id, notes=["sent nothing"]) for each in absent)
    return {person: each.total for person, each in owners.items() if each.total is not None}


def _row(record: Record, course: Course, most: float) -> dict[str, object]:
    scores = {lab.name: record.results.get(lab.name, {}).get("score") for lab in course.labs}
    totals = {"total": record.total, "max_total": most}
    return {
        "student": record.name,
        **scores,
        **totals,
        "id": record.id,
        "notes": "; ".join(record.notes),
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


def _report(record: Record, course: Course, most: float) -> str:
    total = "not marked" if record.total is None else f"{record.total}/{most}"
    parts = [f"{record.name}: {total}\n{course.title}", "\n".join(record.notes)]
    parts += map(as_text, record.results.values())
    parts.append("\n".join(f"{name}: {fate}" for name, fate in record.files))
    return printable("\n\n".join(filter(None, parts))) + "\n"
