"""A course: its own choice of labs and their points, from a TOML file."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.files import read_toml
from exercises.catalogue import BUNDLED, all_labs, lab_in, labs_named
from exercises.kit import Lab

_KEYS: dict[str, tuple[Any, str]] = {
    "title": (str, "text"),
    "seed": (str | int, "text"),
    "late_penalty": (int | float, "a number"),
    "due": (date, "a date, without quotes"),
    "lab": (list, "given as [[lab]] tables"),
}
_LAB_KEYS: dict[str, tuple[Any, str]] = {
    "name": (str, "text"),
    "folder": (str, "text"),
    "points": (int | float, "a number"),
}


@dataclass(frozen=True)
class Course:
    labs: list[Lab]
    title: str = "carat-sim labs"
    seed: str = ""
    late_penalty: float = 0  # the percentage of a mark that late work loses
    due: datetime | None = None

    def only(self, names: list[str]) -> Course:
        return replace(self, labs=labs_named(names, self.labs))

    def packed(self) -> dict[str, bytes]:
        """Files to take elsewhere: `course.toml`, and the folders of the labs that are its own."""
        lines = [f"title = {_quoted(self.title)}", f"late_penalty = {self.late_penalty}"]
        lines += [f"seed = {_quoted(self.seed)}"] if self.seed else []
        files: dict[str, bytes] = {}
        for lab in self.labs:
            is_own = lab.folder.parent != BUNDLED
            lines += ["", "[[lab]]", f"{'folder' if is_own else 'name'} = {_quoted(lab.name)}"]
            lines += [] if lab.worth is None else [f"points = {lab.worth}"]
            files |= contents_of(lab.folder) if is_own else {}
        return files | {"course.toml": "\n".join([*lines, ""]).encode(errors="replace")}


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


def _lab(table: object, beside: Path) -> Lab:
    fields = _checked(table, _LAB_KEYS)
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


def _course(fields: dict[str, Any], beside: Path) -> Course:
    labs = [_lab(each, beside) for each in fields.pop("lab", [])]
    names = [lab.name for lab in labs]
    if not labs:
        raise UsageError("it names no lab; add a [[lab]] for each")
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise UsageError(f"it has the lab {twice} twice")
    if not 0 <= fields.get("late_penalty", 0) <= 100:
        raise UsageError("late_penalty is a percentage, from 0 to 100")
    if due := fields.get("due"):
        moment = due if isinstance(due, datetime) else datetime.combine(due, time.max)
        fields["due"] = moment.replace(tzinfo=None)
    fields["seed"] = str(fields.get("seed", ""))
    return Course(labs, **fields)


def read_course(path: Path | None) -> Course:
    """With no file, it has every lab."""
    if path is None:
        return Course(all_labs())
    table = read_toml(path)
    try:
        return _course(_checked(table, _KEYS), path.parent)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
