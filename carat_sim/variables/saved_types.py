"""A C type as a flat table that can be stored. A struct that points to itself makes no loop."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from carat_sim.ir.c_types import CType, Member

_SIZES = {"float": (2, 4, 8, 16), "pointer": (8,), "reference": (8,)}


@dataclass
class SavedType:
    """Another type is named by its row. A type's target comes before it."""

    kind: str
    prefix: str
    size: int
    is_signed: bool
    target: int | None
    suffix: str
    enumerators: list[tuple[int, str]]
    members: list[tuple[str, int, int, int, bool]] = field(default_factory=list)


def table_of(type_: CType) -> tuple[list[SavedType], int]:
    """The table, and the row of this type."""
    table: list[SavedType] = []
    rows: dict[object, int] = {}
    types: list[CType] = []

    def row_of(each: CType) -> int:
        target = None if each.target is None else row_of(each.target)
        layout = tuple((member.name, member.offset, member.type.name) for member in each.members())
        key = each.kind, each.name, each.size, target, layout, tuple(each.enumerators.items())
        if key not in rows:
            rows[key] = len(table)
            spelling = each.kind, each.prefix, each.size, each.is_signed, target, each.suffix
            table.append(SavedType(*spelling, list(each.enumerators.items())))
            types.append(each)
        return rows[key]

    row = row_of(type_)
    for saved, each in zip(table, types, strict=True):  # both grow as members are met
        saved.members = [
            (m.name, row_of(m.type), m.offset, m.width, m.is_base) for m in each.members()
        ]
    return table, row


def type_in(table: list[SavedType], row: int) -> CType:
    """A table that makes no sense is a `ValueError` or an `IndexError`."""
    types: list[CType] = []
    members: list[list[Member]] = [[] for _ in table]
    for saved, own in zip(table, members, strict=True):
        if saved.size < 0 or saved.size not in _SIZES.get(saved.kind, (saved.size,)):
            raise ValueError
        target = None if saved.target is None else types[saved.target]
        spelling = saved.kind, saved.prefix, saved.size, saved.is_signed, target, saved.suffix
        types.append(CType(*spelling, partial(list, own), dict(saved.enumerators)))
    for saved, own in zip(table, members, strict=True):
        for name, index, offset, width, is_base in saved.members:
            if offset < 0 or not 0 <= width <= 8 * types[index].size:
                raise ValueError
            own.append(Member(name, types[index], offset, width, is_base))
    return types[row]
