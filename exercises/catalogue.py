"""Finding the labs: the bundled folders, and any in the folder that `CARAT_SIM_LABS` names."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.plug_ins import plug_in
from exercises.kit import Check, Lab, Programs, Property, Withheld

BUNDLED = Path(__file__).with_name("labs")
PRIVATE = "private"  # the folder in a lab's that students never get


def _extra_folders() -> list[Path]:
    if not (extra := os.environ.get("CARAT_SIM_LABS")):
        return []
    found = sorted(Path(extra).resolve().glob("*/lab.py"))
    if not found:
        why = "no folder in it has a lab.py" if Path(extra).is_dir() else "it is not a folder"
        raise UsageError(f"CARAT_SIM_LABS is {extra}, but {why}")
    return [each.parent for each in found]


def lab_in(folder: Path) -> Lab:
    lab = plug_in(f"{folder / 'lab.py'}:LAB", "lab")
    if not isinstance(lab, Lab):
        raise UsageError(f"LAB in {folder / 'lab.py'} is not an exercises.kit.Lab")
    if not (folder / "README.md").is_file() or not any(folder.glob(f"{folder.name}.*")):
        raise UsageError(f"{folder} needs a README.md, and a starter such as {folder.name}.py")
    hidden = _private_tests(folder / PRIVATE / "tests.py")
    return replace(lab, folder=folder, tests=[*lab.tests, *hidden], private=len(hidden))


def _private_tests(path: Path) -> list[Any]:
    if not path.is_file():
        return []
    tests = plug_in(f"{path}:TESTS", "list of tests")
    kinds = Check, Property, Programs, Withheld
    if not isinstance(tests, list | tuple) or not all(isinstance(each, kinds) for each in tests):
        raise UsageError(f"TESTS in {path} is not a list of tests from exercises.kit")
    return list(tests)


def all_labs() -> list[Lab]:
    bundled = [each.parent for each in BUNDLED.glob("*/lab.py")]
    folders = {folder.name: folder for folder in (*bundled, *_extra_folders())}
    return sorted(map(lab_in, folders.values()), key=lambda lab: (lab.number, lab.name))


def folder_name(lab: Lab) -> str:
    return f"{lab.number:02}-{lab.name}"


def labs_named(names: list[str], among: list[Lab] | None = None) -> list[Lab]:
    """By name, number or folder. No names means every lab."""
    labs = {lab.name: lab for lab in among or all_labs()}
    others = {
        alias: lab
        # If a course's own lab has the number of a bundled one, the number means its own.
        for lab in sorted(labs.values(), key=lambda each: each.folder.parent != BUNDLED)
        for alias in (str(lab.number), f"{lab.number:02}", folder_name(lab), lab.starter.name)
    }
    chosen = [others.get(n.rstrip("/\\")) or labs[choose("lab", n, labs)] for n in names]
    return list({lab.name: lab for lab in chosen or labs.values()}.values())
