"""The names that each platform gives to a student's work."""

from __future__ import annotations

import re
import unicodedata
from datetime import datetime
from typing import NamedTuple

from exercises.lateness import Timing
from exercises.marking.archives import ARCHIVE, Item
from exercises.marking.finding import Upload

_CANVAS = re.compile(
    r"(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d{3,})_(?P<order>\d{3,})_(?P<file>.+)", re.I
)
# Small numbers could be part of any name, so this is tried only among a class's own files.
_SHORT_CANVAS = re.compile(_CANVAS.pattern.replace("{3,}", "+").replace(".+)", r".+\.\w+)"), re.I)
_CANVAS_TEXT = re.compile(r"(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d+)_(?P<file>(text|link)\.html)")
_CANVAS_ANONYMOUS = re.compile(
    r"(?P<late>LATE_)?(?P<name>anon_(?P<id>[0-9A-Za-z]+))_"
    r"((?P<order>\d+)_|(?=(text|link)\.html))(?P<file>.+)"
)
# The id is a participant's or a group's. Those who are in no group have a name alone.
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)", re.I)
_BLACKBOARD = re.compile(r"(?P<name>.+)_attempt_(?P<time>\d{4}(-\d\d){5})_?(?P<file>.*)", re.I)
_PLATFORMS = (_MOODLE, _BLACKBOARD, _CANVAS_ANONYMOUS, _CANVAS, _CANVAS_TEXT)
_COPY = re.compile(r"(\s*\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)


class Sender(NamedTuple):
    name: str
    id: str = ""


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def letters(text: str) -> str:
    """Platforms drop accents, spaces and punctuation from the names of files."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(name))


def spellings(name: str) -> set[str]:
    """Its letters, with the family name first or last."""
    parts = list(map(letters, name.replace(",", " ").split()))
    return {"".join(parts[at:] + parts[:at]) for at in range(len(parts))} - {""}


def stem_of(item: Item) -> str:
    return _COPY.sub("", ARCHIVE.sub("", item.name)).strip() or item.name


def named_by_platform(item: Item, is_in_class: bool = False) -> re.Match[str] | None:
    patterns = (*_PLATFORMS, _SHORT_CANVAS) if is_in_class else _PLATFORMS
    return next(filter(None, (each.fullmatch(item.name) for each in patterns)), None)


def shared_start(names: set[str], separator: str) -> str:
    """What all the names start with, up to a separator."""
    first = min(names, default="")
    starts = (first[: at + 1] for at, letter in enumerate(first) if letter == separator)
    shared = (start for start in starts if all(name.startswith(start) for name in names))
    return max(shared, key=len, default="")


def blackboard_title(items: list[Item]) -> str:
    """Blackboard puts the assignment's title before each user's name."""
    return shared_start({m["name"] for e in items if (m := _BLACKBOARD.fullmatch(e.name))}, "_")


def read_name(found: re.Match[str], item: Item, title: str) -> tuple[Sender, Upload]:
    parts = found.groupdict()
    name = found["name"]
    order = int(parts.get("order") or 0)
    time = None
    if stamp := parts.get("time"):
        name = name.removeprefix(title)
        order = int(stamp.replace("-", ""))
        time = _time_of(stamp)
    upload = Upload(item, parts["file"], order, Timing(time, is_late=bool(parts.get("late"))))
    return Sender(name, parts.get("id") or ""), upload


def _time_of(stamp: str) -> datetime | None:
    try:
        return datetime.strptime(stamp, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None
