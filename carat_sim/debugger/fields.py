"""An object as a flat list of fields. No answer looks at every element of an array."""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.c_types import CType
from carat_sim.variables.objects import Object


def _is_one_field(type_: CType) -> bool:
    """An array of numbers fits on one row, but each pointer needs a row for its arrow."""
    if type_.kind == "array":
        return type_.element.kind not in ("array", "record", "pointer") or not type_.element.size
    return type_.kind != "record"


def count_fields(type_: CType) -> int:
    if _is_one_field(type_):
        return 1
    if type_.kind == "array":
        return type_.size // type_.element.size * count_fields(type_.element)
    return sum(count_fields(each.type) for each in type_.members())


def fields_of(name: str, whole: Object, start: int = 0) -> Iterator[tuple[str, Object]]:
    """Such as `pairs[2].key`, from the field that holds the byte at offset `start`."""
    if _is_one_field(whole.type):
        if start < max(whole.size, 1):
            yield name, whole
        return
    if whole.type.kind == "array":
        element = whole.type.element
        for index in range(max(start, 0) // element.size, whole.type.size // element.size):
            offset = index * element.size
            yield from fields_of(f"{name}[{index}]", whole.part(element, offset), start - offset)
    for member in whole.type.members():
        path = ".".join(filter(None, (name, "" if member.is_base else member.name)))
        yield from fields_of(path, whole.member(member), start - member.offset // 8)
