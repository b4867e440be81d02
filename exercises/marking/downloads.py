"""Whose each part of a download is."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from carat_sim import UsageError
from exercises.kit import Lab
from exercises.marking.archives import ARCHIVE, Item
from exercises.marking.classes import Knows, classes_among, has_lab_folders
from exercises.marking.finding import Upload, junk, lab_of
from exercises.marking.names import (
    Sender,
    blackboard_title,
    folded,
    named_by_platform,
    read_name,
    stem_of,
)

_STAFFS = re.compile(r"solutions?|starters?|handouts?|templates?", re.IGNORECASE)


@dataclass
class Student:
    name: str
    id: str = ""  # the platform's
    uploads: list[Upload] = field(default_factory=list)
    extensions: list[datetime] = field(default_factory=list)  # from the course file
    shares_id: bool = False  # as a Moodle group may, with a participant

    @property
    def key(self) -> str:
        if self.shares_id:
            return f"{self.id} {folded(self.name)}"
        return self.id or folded(self.name)


@dataclass
class Download:
    students: dict[Sender, Student] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # what is nobody's, and why

    def add(self, student: Student, upload: Upload) -> None:
        sender = Sender(folded(student.name), student.id)
        self.students.setdefault(sender, student).uploads.append(upload)


def _is_results(item: Item, output: Path) -> bool:
    if item.on_disk and item.on_disk.resolve() == output.resolve():
        return True
    return item.is_container and {"grades.csv", "reports"} <= {each.name for each in item.children}


def _loose_file(item: Item, labs: list[Lab]) -> tuple[Student, Upload] | None:
    """Such as `ada_guard.py`."""
    for gap in reversed(list(re.finditer(r"[-_ ]+", item.name))):
        if gap.start() and lab_of(rest := item.name[gap.end() :], labs):
            return Student(item.name[: gap.start()]), Upload(item, rest)
    return None


def _why_nobodys(item: Item, output: Path) -> str:
    if _is_results(item, output):
        return "it holds grades"
    return "it is not a student's" if _STAFFS.fullmatch(item.name) else junk(item)


def _sort_out(
    folder: Item, labs: list[Lab], output: Path, knows: Knows, download: Download
) -> Iterator[Item]:
    """Yields the folders in it that hold a class."""
    items = []
    for each in folder.children:
        if reason := _why_nobodys(each, output):
            download.skipped.append((each.shown, reason))
        else:
            items.append(each)
    title = blackboard_title(items)
    classes = classes_among(items, labs, knows)
    for item in items:
        if found := named_by_platform(item, is_in_class=True):
            sender, upload = read_name(found, item, title)
            download.add(Student(*sender), upload)
        elif item in classes:
            yield item
        elif item.is_container or ARCHIVE.search(item.name):
            download.add(Student(stem_of(item)), Upload(item, item.name))
        elif loose := _loose_file(item, labs):
            download.add(*loose)
        elif item.name.lower().endswith((".rar", ".7z")):
            download.add(Student(item.name.rpartition(".")[0]), Upload(item, item.name))
        else:
            reason = item.problem or "its name does not say whose it is"
            download.skipped.append((item.shown, reason))


def read_download(place: Path, labs: list[Lab], output: Path, knows: Knows) -> Download:
    if not place.exists():
        raise UsageError(f"cannot read {place}: no such file or folder")
    root = Item.at(place)
    download = Download()
    if not root.is_container:
        raise UsageError(f"{place} is not a folder, a zip or a tar file")
    if has_lab_folders(root) and not any(map(named_by_platform, root.children)):
        raise UsageError(f"{place} is one student's lab folder; give the folder that holds it")
    waiting = [root]
    for folder in waiting:
        waiting += _sort_out(folder, labs, output, knows, download)
    if root.problem:
        raise UsageError(f"{place}: {root.problem}")
    if not download.students:
        raise UsageError(
            f"{place} has no submissions: each student needs a folder, an archive or a named file"
        )
    _tell_namesakes_apart(list(download.students.values()))
    return download


def _tell_namesakes_apart(students: list[Student]) -> None:
    counts = Counter(folded(each.name) for each in students)
    ids = Counter(each.id for each in students if each.id)
    for each in students:
        each.shares_id = ids[each.id] > 1
        if each.id and counts[folded(each.name)] > 1:
            each.name += f" ({each.id})"
