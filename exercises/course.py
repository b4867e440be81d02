"""A course: its own choice of labs and their points, from a TOML file."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.files import read_toml
from exercises.catalogue import BUNDLED, PRIVATE, all_labs, lab_in, labs_named
from exercises.kit import Lab, Withheld
from exercises.lateness import LateRules, Timing, Verdict

_DATE = date, "a date such as 2027-03-01T17:00:00, without quotes"
_KEYS: dict[str, tuple[Any, str]] = {
    "title": (str, "text"),
    "seed": (str | int, "text"),
    "late_penalty": (int | float, "a number"),
    "due": _DATE,
    "late": (dict, "a [late] table"),
    "extensions": (dict, "an [extensions] table"),
    "lab": (list, "given as [[lab]] tables"),
}
_LAB_KEYS: dict[str, tuple[Any, str]] = {
    "name": (str, "text"),
    "folder": (str, "text"),
    "points": (int | float, "a number"),
    "due": _DATE,
}
_LATE_KEYS = dict.fromkeys(("grace_minutes", "percent_a_day"), (int | float, "a number"))


@dataclass(frozen=True)
class Course:
    labs: list[Lab]
    title: str = "carat-sim labs"
    seed: str = ""
    late: LateRules = field(default_factory=LateRules)
    due: datetime | None = None
    lab_dues: dict[str, datetime] = field(default_factory=dict)  # of the labs that have their own
    extensions: dict[str, datetime] = field(default_factory=dict)  # by id, login or name
    is_by_name: bool = False  # its labs were named on the command line
    is_whole: bool = True  # and none was left out

    def only(self, names: list[str]) -> Course:
        labs = labs_named(names, self.labs)
        return replace(
            self, labs=labs, is_by_name=bool(names), is_whole=len(labs) == len(self.labs)
        )

    @property
    def has_dates(self) -> bool:
        return bool(self.due or self.lab_dues or self.extensions)

    def lateness(self, lab: Lab, timing: Timing, extensions: list[datetime]) -> Verdict:
        return self.late.verdict(timing, self.due, self.lab_dues.get(lab.name), extensions)

    def packed(self) -> dict[str, bytes]:
        """Files to take elsewhere: `course.toml`, and the folders of the labs that are its own."""
        lines = [f"title = {_quoted(self.title)}", f"late_penalty = {self.late.flat_percent}"]
        lines += [f"seed = {_quoted(self.seed)}"] if self.seed else []
        lines += [f"due = {_zoned(self.due)}"] if self.due else []
        lines += ["", "[late]", *(f"{key} = {getattr(self.late, key)}" for key in _LATE_KEYS)]
        lines += ["", "[extensions]"] if self.extensions else []
        lines += (f"{_quoted(who)} = {_zoned(due)}" for who, due in self.extensions.items())
        files: dict[str, bytes] = {}
        for lab in self.labs:
            is_own = lab.folder.parent != BUNDLED
            lines += ["", "[[lab]]", f"{'folder' if is_own else 'name'} = {_quoted(lab.name)}"]
            lines += [] if lab.worth is None else [f"points = {lab.worth}"]
            lines += [f"due = {_zoned(due)}"] if (due := self.lab_dues.get(lab.name)) else []
            files |= contents_of(lab.folder) if is_own else {}
        return files | {"course.toml": "\n".join([*lines, ""]).encode(errors="replace")}

    def for_students(self) -> dict[str, bytes]:
        """As `packed`, with no seed, no extensions, and only the names of the private tests."""
        packed = replace(self, seed="", extensions={}).packed()
        files = {name: data for name, data in packed.items() if not _is_private(name)}
        for lab in self.labs:
            if lab.private:
                tests = [Withheld(each.name, each.points) for each in lab.tests[-lab.private :]]
                text = f"from exercises.kit import Withheld\n\nTESTS = {tests!r}\n"
                files[f"{lab.name}/{PRIVATE}/tests.py"] = text.encode()
        return files


def _is_private(name: str) -> bool:
    return PRIVATE in name.lower().split("/")[1:-1]


def _zoned(moment: datetime) -> str:
    """A date that names no zone is in this computer's, which may not be the reader's."""
    return (moment if moment.tzinfo else moment.astimezone()).isoformat()


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def contents_of(folder: Path) -> dict[str, bytes]:
    paths = (p for p in sorted(folder.rglob("*")) if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in paths}


def _checked(table: object, keys: dict[str, tuple[Any, str]]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UsageError("each lab must be a [[lab]] table")
    fields = {choose("key", key, keys): value for key, value in table.items()}
    for key, value in fields.items():
        kind, what = keys[key]
        if isinstance(value, bool) or not isinstance(value, kind):
            raise UsageError(f"{key} must be {what}, not {value!r}")
    return fields


def _lab(fields: dict[str, Any], beside: Path) -> Lab:
    if ("name" in fields) == ("folder" in fields):
        raise UsageError("each [[lab]] needs a name, or else a folder")
    if not 0 < (points := fields.get("points", 1)) < math.inf:
        raise UsageError(f"points must be more than 0, not {points}")
    if "name" in fields:
        (lab,) = labs_named([fields["name"]])
    elif ((folder := beside / fields["folder"].replace("\\", "/")) / "lab.py").is_file():
        lab = lab_in(folder.resolve())
    else:
        raise UsageError(
            f"the folder {folder} {'has no lab.py' if folder.is_dir() else 'is not there'}"
        )
    return replace(lab, worth=fields.get("points"))


def _moment(due: date) -> datetime:
    """A day alone lasts until its end."""
    if not 1970 < due.year < 3000:
        raise UsageError(f"the year of {due} cannot be right")
    return due if isinstance(due, datetime) else datetime.combine(due, time.max)


def _late_rules(fields: dict[str, Any]) -> LateRules:
    rules = LateRules(fields.get("late_penalty", 0), **_checked(fields.get("late", {}), _LATE_KEYS))
    percentages = {"late_penalty": rules.flat_percent, "percent_a_day": rules.percent_a_day}
    for key, percent in percentages.items():
        if not 0 <= percent <= 100:
            raise UsageError(f"{key} is a percentage, from 0 to 100")
    if not 0 <= rules.grace_minutes < math.inf:
        raise UsageError(f"grace_minutes must be 0 or more, not {rules.grace_minutes}")
    return rules


def _extensions(table: dict[str, Any], prefix: str = "") -> dict[str, datetime]:
    found: dict[str, datetime] = {}
    for key, value in table.items():
        if isinstance(value, dict):  # as TOML reads a login such as ada.lovelace
            found |= _extensions(value, f"{prefix}{key}.")
        elif isinstance(value, date):
            found[prefix + key] = _moment(value)
        else:
            raise UsageError(f"the extension for {prefix}{key} must be {_DATE[1]}, not {value!r}")
    return found


def _course(fields: dict[str, Any], beside: Path) -> Course:
    tables = [_checked(each, _LAB_KEYS) for each in fields.get("lab", [])]
    labs = [_lab(each, beside) for each in tables]
    names = [lab.name for lab in labs]
    if not labs:
        raise UsageError("it names no lab; add a [[lab]] for each")
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise UsageError(f"it has the lab {twice} twice")
    by_name = zip(names, tables, strict=True)
    return Course(
        labs,
        title=fields.get("title") or Course.title,
        seed=str(fields.get("seed", "")),
        late=_late_rules(fields),
        due=_moment(fields["due"]) if "due" in fields else None,
        lab_dues={name: _moment(table["due"]) for name, table in by_name if "due" in table},
        extensions=_extensions(fields.get("extensions", {})),
    )


def read_course(path: Path | None) -> Course:
    """With no file, it has every lab."""
    if path is None:
        return Course(all_labs())
    table = read_toml(path)
    try:
        return _course(_checked(table, _KEYS), path.parent)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
