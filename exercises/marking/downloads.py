"""Whose each part of a download is, going by the names that each platform gives."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path

from carat_sim import UsageError
from exercises.catalogue import all_labs, folder_name
from exercises.kit import Lab
from exercises.marking.archives import ARCHIVE, Item
from exercises.marking.finding import OLD, Upload, junk, lab_of, walk

_CANVAS = re.compile(
    r"(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d{3,})_(?P<order>\d{3,})_(?P<file>.+)", re.I
)
# Small numbers could be part of any name, so this is tried only among a class's own files.
_SHORT_CANVAS = re.compile(_CANVAS.pattern.replace("{3,}", "+").replace(".+)", r".+\.\w+)"), re.I)
_CANVAS_TEXT = re.compile(r"(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d+)_(?P<file>(text|link)\.html)")
_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)", re.I)
_BLACKBOARD = re.compile(r"(?P<name>.+)_attempt_(?P<time>\d{4}(-\d\d){5})_?(?P<file>.*)", re.I)
_PLATFORMS = (_MOODLE, _BLACKBOARD, _CANVAS, _CANVAS_TEXT)
_COPY = re.compile(r"(\s*\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)
_CLASS_FOLDER = re.compile(r"(.+[-_])?submissions|gradebook_.*|.+-(\d+-){5}\d+", re.IGNORECASE)


@dataclass
class Student:
    name: str
    id: str = ""  # the platform's
    uploads: list[Upload] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.id or folded(self.name)


@dataclass
class Download:
    students: dict[str, Student] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # what is nobody's, and why

    def add(self, student: Student, upload: Upload) -> None:
        self.students.setdefault(student.key, student).uploads.append(upload)


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(item: Item) -> str:
    return _COPY.sub("", ARCHIVE.sub("", item.name)).strip() or item.name


def _match(item: Item, patterns: tuple[re.Pattern[str], ...] = _PLATFORMS) -> re.Match[str] | None:
    return next(filter(None, (each.fullmatch(item.name) for each in patterns)), None)


def _from_platform(found: re.Match[str], item: Item, title: str) -> tuple[Student, Upload]:
    parts, name = found.groupdict(), found["name"]
    order, time = int(parts.get("order") or 0), None
    if stamp := parts.get("time"):
        # Blackboard puts the assignment's title before the user's name.
        name = name.removeprefix(title)
        order = int(stamp.replace("-", ""))
        time = _time_of(stamp)
    upload = Upload(item, parts["file"], order, bool(parts.get("late")), time)
    return Student(name, parts.get("id") or ""), upload


def _time_of(stamp: str) -> datetime | None:
    try:
        return datetime.strptime(stamp, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None


def _blackboard_title(items: list[Item]) -> str:
    """What all the names start with, up to an underscore."""
    names = {found["name"] for each in items if (found := _BLACKBOARD.fullmatch(each.name))}
    first = min(names, default="")
    starts = (first[: at + 1] for at, letter in enumerate(first) if letter == "_")
    shared = (start for start in starts if all(name.startswith(start) for name in names))
    return max(shared, key=len, default="")


@cache
def _lab_folders() -> set[str]:
    return {name for lab in all_labs() for name in (lab.name, folder_name(lab))}


def _is_a_class(item: Item, labs: list[Lab], is_alone: bool) -> bool:
    """Whether it holds many students' work, and is not one student's."""
    if not item.is_container or _match(item):
        return False
    inside = [each for each in item.children if not junk(each)]
    if 2 * sum(bool(_match(each)) for each in inside) > len(inside):
        return True
    containers = [each for each in inside if each.is_container]
    if any(folded(each.name) in _lab_folders() for each in inside):
        return False
    has_own_work = any(lab_of(each.name, labs) for each in inside)
    if _CLASS_FOLDER.fullmatch(_stem(item)):
        return len(containers) > 1 or not has_own_work
    if has_own_work:
        return False
    if len(containers) == 1:
        return _is_a_class(containers[0], labs, is_alone and len(inside) == 1)
    # Several folders that each have a file for the same lab, and are not older copies.
    found = [
        lab for each in containers if not OLD.fullmatch(each.name) for lab in _labs_in(each, labs)
    ]
    return is_alone and len(found) > len(set(found))


def _labs_in(item: Item, labs: list[Lab]) -> set[str]:
    files = (each for each, reason in walk(item) if not reason)
    return {lab.name for each in files if (lab := lab_of(each.name, labs))}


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


def _sort_out(folder: Item, labs: list[Lab], output: Path, download: Download) -> Iterator[Item]:
    """Yields the folders in it that hold a class."""
    items = []
    for each in folder.children:
        if reason := junk(each) or ("it holds grades" if _is_results(each, output) else ""):
            download.skipped.append((each.shown, reason))
        else:
            items.append(each)
    title = _blackboard_title(items)
    is_alone = sum(each.is_container for each in items) == 1
    for item in items:
        if found := _match(item, (*_PLATFORMS, _SHORT_CANVAS)):
            download.add(*_from_platform(found, item, title))
        elif _is_a_class(item, labs, is_alone):
            yield item
        elif item.is_container or ARCHIVE.search(item.name):
            download.add(Student(_stem(item)), Upload(item, item.name))
        elif loose := _loose_file(item, labs):
            download.add(*loose)
        elif item.name.lower().endswith((".rar", ".7z")):
            download.add(Student(item.name.rpartition(".")[0]), Upload(item, item.name))
        else:
            download.skipped.append(
                (item.shown, item.problem or "its name does not say whose it is")
            )


def read_download(place: Path, labs: list[Lab], output: Path) -> Download:
    if not place.exists():
        raise UsageError(f"cannot read {place}: no such file or folder")
    root, download = Item.at(place), Download()
    if not root.is_container:
        raise UsageError(f"{place} is not a folder, a zip or a tar file")
    waiting = [root]
    for folder in waiting:
        waiting += _sort_out(folder, labs, output, download)
    if root.problem:
        raise UsageError(f"{place}: {root.problem}")
    if not download.students:
        raise UsageError(
            f"{place} has no submissions: each student needs a folder, an archive or a named file"
        )
    _tell_namesakes_apart(list(download.students.values()))
    return download


def _tell_namesakes_apart(students: list[Student]) -> None:
    names = [folded(each.name) for each in students]
    for each, name in zip(students, names, strict=True):
        if each.id and names.count(name) > 1:
            each.name += f" ({each.id})"
