"""Finding each lab's file among one student's uploads, however it was named and saved."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from exercises.catalogue import BUNDLED, folder_name
from exercises.kit import Lab
from exercises.lateness import Timing
from exercises.marking.archives import MOST_MEMBERS, Item, Unreadable

MAX_SOURCE = 1 << 20
MOST_RIVALS = 5
OLD = re.compile(r"(.*[-_ ])?(old|older|backups?|bak|archive|previous)([-_ ]?\d+)?", re.IGNORECASE)
_DECORATION = r"(\s*\(\d+\)|[-_ ]\d+|( -)? copy)*"  # what browsers and platforms add to a name
_UNTOUCHED = "it is the untouched starter"
_MOST_ARCHIVES, _MOST_VERSIONS = 100, 100  # of one student's


class Upload(NamedTuple):
    item: Item
    name: str  # as the student gave it
    order: int = 0  # a later attempt has a greater one
    timing: Timing = Timing()


class Version(NamedTuple):
    source: bytes
    shown: str
    upload: Upload


@dataclass
class Found:
    versions: dict[str, list[Version]] = field(default_factory=dict)  # by lab: the equally likely
    problems: dict[str, str] = field(default_factory=dict)  # by lab: why its file is of no use
    skipped: list[tuple[str, str]] = field(default_factory=list)
    passed_over: dict[str, list[str]] = field(default_factory=dict)  # by lab: other work, and why
    is_incomplete: bool = False  # an archive could not be read

    def pass_over(self, lab: Lab, shown: str, reason: str) -> None:
        """Skip a file that might have had another mark."""
        self.skipped.append((shown, reason))
        self.passed_over.setdefault(lab.name, []).append(f"{shown} ({reason})")


def junk(item: Item) -> str:
    if item.problem:
        return ""
    if item.name.startswith((".", "__MACOSX", "__pycache__")) or item.name.lower() in (
        "thumbs.db",
        "desktop.ini",
    ):
        return "it is hidden, or the system's own"
    is_folder = item.is_container and not item.opener
    return (
        "it is a Python environment"
        if is_folder and any(each.name == "pyvenv.cfg" for each in item.children)
        else ""
    )


def lab_of(name: str, labs: list[Lab]) -> Lab | None:
    for lab in labs:
        stem, suffix = map(re.escape, (lab.name, PurePath(lab.starter.name).suffix))
        pattern = rf"{stem}{_DECORATION}({suffix}{_DECORATION})+(\.txt)?"
        if len(name) < 200 and re.fullmatch(pattern, name, re.IGNORECASE):
            return lab
    return None


def _nearly(name: str, labs: list[Lab]) -> Lab | None:
    """Such as `lab1_guard.py`, or `Copy of guard.py`."""
    stem = PurePath(name.lower()).stem
    suffix = PurePath(name.lower()).suffix
    words = set(re.split(r"[^a-z]+", stem))
    found = [lab for lab in labs if lab.name.lower() in words and lab.starter.suffix == suffix]
    return found[0] if len(found) == 1 and not words & {"test", "tests"} else None


def _functions(source: bytes) -> set[bytes]:
    return set(re.findall(rb"^def +([a-z]\w*)", source, re.MULTILINE))


def _resembled(item: Item, name: str, labs: list[Lab]) -> tuple[Lab, bytes] | None:
    """The lab whose name is within a file's, as in `mypatch.py`, or whose functions it defines."""
    file = PurePath(name.lower().removesuffix(".txt"))
    labs = [lab for lab in labs if lab.starter.suffix == file.suffix]
    is_another_labs = file.stem.isalnum() and len(name) < 200 and (BUNDLED / file.stem).is_dir()
    is_given = any(name in lab.extras for lab in labs)
    if not labs or is_given or file.stem.startswith("test"):
        return None
    with suppress(Unreadable):
        source = _source_of(item)
        for lab in labs:
            if lab.name.lower() in file.stem:
                return lab, source
        for lab in [] if is_another_labs else labs:
            if set() < _functions(lab.starter.read_bytes()) <= _functions(source):
                return lab, source
    return None


def walk(top: Item) -> Iterator[tuple[Item, str]]:
    """Each file, and whatever is not looked into, with the reason."""
    waiting, archives = [top], 0
    for count, item in enumerate(waiting):
        archives += bool(item.is_container and item.opener)
        if count > MOST_MEMBERS or archives > _MOST_ARCHIVES:
            yield (
                top,
                f"the rest is past {MOST_MEMBERS:,} files or {_MOST_ARCHIVES} archives",
            )
            return
        if item is not top and (reason := junk(item)):
            yield item, reason
        elif item.is_container and (inside := item.children):
            waiting += inside
        elif item.problem or not item.is_container:
            yield item, item.problem


def _source_of(item: Item) -> bytes:
    data = item.read(MAX_SOURCE)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unreadable("it is saved as UTF-16; save it as UTF-8")
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _rank(version: Version, path: tuple[str, ...], lab: Lab, is_exact: bool) -> dict[str, int]:
    """Greater is likelier. Each key is why a file that is less so is skipped."""
    folders = path[len(version.upload.item.path) : -1]
    return {
        _UNTOUCHED: version.source.split() != lab.starter.read_bytes().split(),
        "another file has just the right name": is_exact,
        "it is in a folder of old copies": not any(map(OLD.fullmatch, folders)),
        "a later attempt has this file": version.upload.order,
        "the lab's own folder has this file": folders[-1:] == (folder_name(lab),),
    }


def _choose(lab: Lab, ranked: list[tuple[dict[str, int], Version]], found: Found) -> None:
    best = max((rank for rank, _ in ranked), key=lambda rank: list(rank.values()))
    chosen = found.versions[lab.name] = []
    for rank, version in sorted(ranked, key=lambda each: each[0] != best):
        reason = next((why for why in rank if rank[why] != best[why]), "")
        twin = next((each for each in chosen if each.source == version.source), None)
        if not reason and twin:
            reason = f"it is the same as {twin.shown}"
        elif not reason and len(chosen) == MOST_RIVALS:
            reason = f"there are {MOST_RIVALS} other versions of it"
        if not reason:
            chosen.append(version)
        elif twin or reason == _UNTOUCHED:
            found.skipped.append((version.shown, reason))
        else:
            found.pass_over(lab, version.shown, reason)


def passed_over_note(lab: Lab, marked: str, found: Found) -> str:
    """Empty unless other work of the student's was left unmarked."""
    others = found.passed_over.get(lab.name, [])
    listed = ", ".join(others[:MOST_RIVALS])
    more = f", and {len(others) - MOST_RIVALS} more" if len(others) > MOST_RIVALS else ""
    done = f"marked {marked}, and passed over" if marked else "passed over"
    return f"{lab.name}: {done} {listed}{more}" if others else ""


def _why_not(name: str) -> str:
    if name.lower().endswith((".rar", ".7z")):
        return "only zip and tar archives can be opened"
    return "it is not the file of a lab that is being graded"


def find(uploads: list[Upload], labs: list[Lab]) -> Found:
    found = Found()
    ranked = {lab.name: list[tuple[dict[str, int], Version]]() for lab in labs}
    resembling = []
    for upload in uploads:
        for item, reason in walk(upload.item):
            name = upload.name if item is upload.item else item.name
            lab = (exact := lab_of(name, labs)) or _nearly(name, labs)
            if not reason and not lab and (like := _resembled(item, name, labs)):
                resembling.append((item, *like))
                continue
            if reason or not lab:
                found.skipped.append((item.shown, reason or _why_not(item.name)))
                found.is_incomplete |= bool(item.problem) or "can be opened" in found.skipped[-1][1]
                continue
            if len(ranked[lab.name]) >= _MOST_VERSIONS:
                found.pass_over(lab, item.shown, f"there are {_MOST_VERSIONS} other versions of it")
                continue
            try:
                version = Version(_source_of(item), item.shown, upload)
                ranked[lab.name].append((_rank(version, item.path, lab, bool(exact)), version))
            except Unreadable as error:
                found.pass_over(lab, item.shown, str(error))
                found.problems[lab.name] = f"{item.name}: {error}"
    for lab in labs:
        if ranked[lab.name]:
            _choose(lab, ranked[lab.name], found)
    for item, lab, source in resembling:
        known = [lab.starter.read_bytes(), *(e.source for e in found.versions.get(lab.name, []))]
        reason = f"it is not named {lab.starter.name}"
        if source.split() in map(bytes.split, known):
            found.skipped.append((item.shown, reason))
        else:
            found.pass_over(lab, item.shown, reason)
    return found
