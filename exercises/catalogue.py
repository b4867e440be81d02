"""Finding the labs: the bundled folders, and any in the folder that `CARAT_SIM_LABS` names."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from carat_sim.config import choose
from carat_sim.plug_ins import plug_in
from exercises.kit import Lab


def extra_folders() -> list[Path]:
    extra = os.environ.get("CARAT_SIM_LABS")
    return [each.parent for each in sorted(Path(extra).resolve().glob("*/lab.py"))] if extra else []


def all_labs() -> list[Lab]:
    bundled = [each.parent for each in Path(__file__).with_name("labs").glob("*/lab.py")]
    folders = {folder.name: folder for folder in (*bundled, *extra_folders())}
    labs = (replace(plug_in(f"{f / 'lab.py'}:LAB", "lab"), folder=f) for f in folders.values())
    return sorted(labs, key=lambda lab: (lab.number, lab.name))


def folder_name(lab: Lab) -> str:
    return f"{lab.number:02}-{lab.name}"


def labs_named(names: list[str]) -> list[Lab]:
    """By name, number or folder. No names means every lab."""
    labs = {lab.name: lab for lab in all_labs()}
    others = {
        alias: lab
        for lab in labs.values()
        for alias in (str(lab.number), f"{lab.number:02}", folder_name(lab), lab.starter.name)
    }
    chosen = [others.get(n.rstrip("/\\")) or labs[choose("lab", n, labs)] for n in names]
    return list({lab.name: lab for lab in chosen or labs.values()}.values())
