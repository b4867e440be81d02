"""The source's own types, as the debug information describes them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from carat_sim.ir.debug import DebugInfo, Node, string

_KEYWORDS = {"structure": "struct", "union": "union", "class": "class", "enumeration": "enum"}
_QUALIFIERS = {
    "const": "const",
    "volatile": "volatile",
    "atomic": "_Atomic",
    "restrict": "restrict",
}
_KINDS = {"boolean": "bool", "float": "float", "signed_char": "char", "unsigned_char": "char"}


class Member(NamedTuple):
    name: str  # empty for an anonymous struct or union
    type: CType
    offset: int  # in bits
    width: int = 0  # of a bit-field
    is_base: bool = False  # a C++ base class


@dataclass(frozen=True)
class CType:
    """`kind` is void, integer, char, bool, float, enum, pointer, reference, array, record or
    function. C spells a type around the declared name, so it has a `prefix` and a `suffix`."""

    kind: str
    prefix: str
    size: int
    is_signed: bool = False
    target: CType | None = None  # of a pointer or a reference, or an array's element
    suffix: str = ""
    members: Callable[[], list[Member]] = list  # on request, since a struct can point to itself
    enumerators: Mapping[int, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        needs_space = self.suffix and not self.prefix.endswith("*")
        return f"{self.prefix}{' ' if needs_space else ''}{self.suffix}"

    @property
    def element(self) -> CType:
        return self.target or VOID


VOID = CType("void", "void", 0)
BOOL = CType("bool", "_Bool", 1)
CHAR = CType("char", "char", 1, is_signed=True)
FLOAT, DOUBLE = CType("float", "float", 4), CType("float", "double", 8)


def integer(size: int, is_signed: bool = True) -> CType:
    name = {1: "char", 2: "short", 4: "int", 8: "long", 16: "__int128"}[size]
    kind = "char" if size == 1 else "integer"
    return CType(kind, name if is_signed else f"unsigned {name}", size, is_signed)


def pointer_to(target: CType, kind: str = "pointer") -> CType:
    sign = "*" if kind == "pointer" else "&"
    space = "" if target.prefix.endswith("*") else " "
    if target.suffix[:1] in ("[", "("):
        return CType(kind, f"{target.prefix}{space}({sign}", 8, False, target, f"){target.suffix}")
    return CType(kind, f"{target.prefix}{space}{sign}", 8, False, target, target.suffix)


def array_of(element: CType, count: int | None) -> CType:
    suffix = f"[{'' if count is None else count}]{element.suffix}"
    return CType("array", element.prefix, element.size * (count or 0), False, element, suffix)


def _tag(node: Node) -> str:
    return node.get("tag", "").removeprefix("DW_TAG_").removesuffix("_type")


class Types:
    def __init__(self, debug: DebugInfo, length: Callable[[Node], int | None]) -> None:
        """`length` gives the value of the variable that holds an array's length."""
        self._debug, self._length = debug, length

    def of(self, node: Node) -> CType:
        tag = _tag(node)
        name = string(node, "name")
        if "encoding" in node:
            encoding = node["encoding"].removeprefix("DW_ATE_")
            kind = _KINDS.get(encoding, "integer")
            return CType(kind, name, self._debug.size(node), encoding.startswith("signed"))
        if "types" in node:
            result, *parameters = map(self.of, self._debug.elements(node, "types"))
            listed = ", ".join("..." if each is VOID else each.name for each in parameters)
            return CType(
                "function", result.prefix, 0, suffix=f"({listed or 'void'}){result.suffix}"
            )
        if tag in _KEYWORDS:
            return self._tagged(node)
        base = self.of(self._debug.follow(node, "baseType")) if node else VOID
        if tag == "typedef":
            return replace(base, prefix=name, suffix="")
        if tag in _QUALIFIERS:
            words = [_QUALIFIERS[tag], base.prefix]
            return replace(base, prefix=" ".join(words[::-1] if base.prefix[-1] == "*" else words))
        if tag in ("pointer", "reference", "rvalue_reference"):
            return pointer_to(base, tag.removeprefix("rvalue_"))
        for dimension in reversed(self._debug.elements(node)) if tag == "array" else ():
            count = dimension.get("count", "")
            variable = self._debug.follow(dimension, "count")
            base = array_of(base, int(count) if count.isdigit() else self._length(variable))
        return base

    def _tagged(self, node: Node) -> CType:
        keyword = _KEYWORDS[_tag(node)]
        name = string(node, "name")
        if "DIFlagFwdDecl" in node.get("flags", ""):  # another file may define it
            node = next(
                (each for each in self._debug.nodes_named(name) if "elements" in each), node
            )
        is_cpp = "identifier" in node or "DIFlagTypePass" in node.get("flags", "")
        spelt = name if is_cpp and name else f"{keyword} {name or '{...}'}"
        size = self._debug.size(node)
        if keyword != "enum":
            return CType("record", spelt, size, members=cache(lambda: self._members(node)))
        listed = reversed(self._debug.elements(node))
        names = {int(each["value"]): string(each, "name") for each in listed}
        return CType("enum", spelt, size, min(names, default=0) < 0, enumerators=names)

    def _members(self, node: Node) -> list[Member]:
        members = []
        for each in self._debug.elements(node):
            flags = each.get("flags", "")
            if _tag(each) in ("member", "inheritance") and not (
                "Static" in flags or "Virtual" in flags
            ):
                type_ = self.of(self._debug.follow(each, "baseType"))
                width = int(each["size"]) if "DIFlagBitField" in flags else 0
                place = int(each.get("offset", 0)), width, _tag(each) == "inheritance"
                members.append(Member(string(each, "name"), type_, *place))
        return members

    def named(self, name: str, keyword: str = "") -> CType | None:
        """After `struct`, `union`, `class` or `enum`; or else a typedef, or a C++ class."""
        for node in self._debug.nodes_named(name):
            tag = _tag(node)
            is_bare = tag == "typedef" or (tag in _KEYWORDS and "identifier" in node)
            if _KEYWORDS.get(tag) == keyword if keyword else is_bare:
                return self.of(node)
        return None

    def enumerator(self, name: str) -> int | None:
        values = (
            each for each in self._debug.nodes_named(name) if "value" in each and "type" not in each
        )
        return next((int(each["value"]) for each in values), None)
