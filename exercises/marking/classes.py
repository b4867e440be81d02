"""Telling a folder that holds a class from one that is a single student's."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from exercises.catalogue import all_labs, folder_name
from exercises.kit import Lab
from exercises.marking.archives import Item
from exercises.marking.finding import OLD, junk, lab_of, walk
from exercises.marking.names import folded, named_by_platform, stem_of

_CLASS = re.compile(r"(.+[-_])?submissions|gradebook_.*|.+-(\d+-){5}\d+", re.IGNORECASE)
_VERSION = re.compile(r"(v|version|try|attempt|draft|labs?)[-_ ]?\d*|.*(final|new|fixed).*", re.I)
Knows = Callable[[str], object]  # whether the roster has someone of a name


@cache
def _lab_folders() -> set[str]:
    return {name for lab in all_labs() for name in (lab.name, folder_name(lab))}


def has_lab_folders(item: Item) -> bool:
    return any(each.is_container and folded(each.name) in _lab_folders() for each in item.children)


def _labs_in(item: Item, labs: list[Lab]) -> set[str]:
    files = (each for each, reason in walk(item) if not reason)
    return {lab.name for each in files if (lab := lab_of(each.name, labs))}


def _likeness(item: Item, labs: list[Lab], knows: Knows) -> int:
    """2 if it surely holds a class, 1 if it may, and 0 if it is one student's."""
    if not item.is_container or named_by_platform(item):
        return 0
    inside = [each for each in item.children if not junk(each)]
    if 2 * sum(bool(named_by_platform(each)) for each in inside) > len(inside):
        return 2
    if has_lab_folders(item) or knows(stem_of(item)):
        return 0
    containers = [each for each in inside if each.is_container]
    has_own_work = any(lab_of(each.name, labs) for each in inside)
    if _CLASS.fullmatch(stem_of(item)):
        return 2 if len(containers) > 1 or not has_own_work else 0
    if has_own_work:
        return 0
    if any(knows(stem_of(each)) for each in containers):
        return 2
    if len(containers) == 1:
        return _likeness(containers[0], labs, knows)
    # Several folders each have a file for the same lab, and are not named like its versions.
    people = (e for e in containers if not (OLD.fullmatch(e.name) or _VERSION.fullmatch(e.name)))
    found = [lab for each in people for lab in _labs_in(each, labs)]
    return int(len(found) > len(set(found)))


def classes_among(items: list[Item], labs: list[Lab], knows: Knows) -> set[Item]:
    """One that only may hold a class does, unless some single student's work lies beside it."""
    likeness = {each: _likeness(each, labs, knows) for each in items}
    singles = (each for each in items if not likeness[each])
    least = 2 if any(named_by_platform(e) or _labs_in(e, labs) for e in singles) else 1
    return {each for each in items if likeness[each] >= least}
