"""Debug information: source lines, and the names of variables and their parts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from carat_sim.ir.tokens import unescape

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')
_REFERENCE = re.compile(r"!(\d+)")
_ELEMENT = re.compile(r"!(\d+)|null")
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")

Node = dict[str, str]


@dataclass(frozen=True, slots=True)
class Location:
    """A place in the source. Line 0 means that the line is not known."""

    function: str
    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else f"{self.function}()"


class DebugInfo:
    def __init__(self, module_text: str, start: int) -> None:
        self._module_text, self._start = module_text, start
        self._nodes: dict[int, Node] = {}

    @cached_property
    def _lines(self) -> list[str]:
        """LLVM prints the nodes last, one on a line, in the order of their numbers."""
        first = self._module_text.find("\n!0 = ", self._start)
        return self._module_text[first + 1 :].split("\n") if first >= 0 else []

    def node(self, number: int) -> Node:
        if number not in self._nodes:
            self._nodes[number] = dict(_FIELD.findall(self.text(number)))
        return self._nodes[number]

    def follow(self, node: Node, field: str) -> Node:
        found = _REFERENCE.fullmatch(node.get(field, ""))
        return self.node(int(found[1])) if found else {}

    def elements(self, node: Node, field: str = "elements") -> list[Node]:
        """A `null` in the list is an empty node."""
        found = _REFERENCE.fullmatch(node.get(field, ""))
        text = self.text(int(found[1])) if found else ""
        return [self.node(int(each)) if each else {} for each in _ELEMENT.findall(text)]

    def text(self, number: int) -> str:
        return self._lines[number].partition(" = ")[2] if number < len(self._lines) else ""

    def nodes_named(self, name: str) -> list[Node]:
        return self._nodes_with(f'name: "{name}"')

    def _nodes_with(self, text: str) -> list[Node]:
        return [self.node(number) for number, line in enumerate(self._lines) if text in line]

    def files(self) -> dict[str, str]:
        """Each source file that is mentioned, and the folder that its name is relative to."""
        nodes = self._nodes_with(" = !DIFile(")
        return {string(node, "filename"): string(node, "directory") for node in nodes}

    def locations(self, number: int | None) -> list[Location]:
        """The place of a node, and then each call that it was inlined into."""
        chain = []
        node = self.node(number) if number is not None else {}
        while node:
            scope = function = node if "file" in node else self.follow(node, "scope")
            while function and "spFlags" not in function:
                function = self.follow(function, "scope")
            file = string(self.follow(scope, "file"), "filename")
            line, column = int(node.get("line", 0)), int(node.get("column", 0))
            chain.append(Location(self._qualified(function), file, line, column))
            node = self.follow(node, "inlinedAt")
        return chain

    def _qualified(self, node: Node) -> str:
        """With its classes and namespaces, and without template arguments."""
        names: list[str] = []
        while len(names) < 8 and (name := string(node, "name")):
            names.append(name if name.startswith("operator") else name.partition("<")[0])
            node = self.follow(node, "scope")
        return "::".join(each for each in reversed(names) if each != "__1")

    def variable(self, number: int) -> Node:
        node = self.node(number)
        return self.follow(node, "var") or node

    def name(self, variable: int) -> str:
        return string(self.variable(variable), "name")

    def declared_at(self, variable: int) -> Location:
        node = self.variable(variable)
        file = string(self.follow(node, "file"), "filename")
        return Location(string(node, "name"), file, int(node.get("line", 0)))

    def type_of(self, variable: int) -> Node:
        return self._strip(self.follow(self.variable(variable), "type"))

    def _strip(self, type_: Node) -> Node:
        while type_.get("tag", "").endswith(_TRANSPARENT):
            type_ = self.follow(type_, "baseType")
        return type_

    def pointee(self, type_: Node) -> Node:
        """What a pointer type points to; empty if that is not known."""
        if type_.get("tag") != "DW_TAG_pointer_type":
            return {}
        return self._strip(self.follow(type_, "baseType"))

    def type_name(self, type_: Node) -> str:
        if type_.get("tag") == "DW_TAG_pointer_type":
            return f"{self.type_name(self.pointee(type_)) or 'void'} *"
        return string(type_, "name").partition("<")[0]

    @staticmethod
    def size(type_: Node) -> int:
        size = type_.get("size", "0")
        return int(size) // 8 if size.isdigit() else 0

    def path(self, type_: Node, offset: int) -> tuple[str, Node]:
        """The part of a type at an offset, such as `[2].next`, and that part's type."""
        if type_.get("tag") == "DW_TAG_array_type":
            element = self._strip(self.follow(type_, "baseType"))
            if not (stride := self.size(element)):
                return "", type_
            index, offset = divmod(offset, stride)
            text = ""
            for dimension in reversed(self.elements(type_)[1:]):
                count = dimension.get("count", "")
                index, inner = divmod(index, int(count) or 1 if count.isdigit() else 1)
                text = f"[{inner}]{text}"
            rest, leaf = self.path(element, offset)
            return f"[{index}]{text}{rest}", leaf
        choices = []
        for field in self.elements(type_):
            start = int(field.get("offset", "0").lstrip("!")) // 8
            if field.get("tag") == "DW_TAG_inheritance":
                base = self._strip(self.follow(field, "baseType"))
                if 0 <= offset - start < self.size(base):
                    choices.append(self.path(base, offset - start))
            if field.get("tag") == "DW_TAG_member" and 0 <= offset - start < self.size(field):
                rest, leaf = self.path(self._strip(self.follow(field, "baseType")), offset - start)
                name = string(field, "name")
                choices.append((f".{name}{rest}" if name else rest, leaf))
        # In a union, the member that matters here is the pointer.
        pointers = [each for each in choices if each[1].get("tag") == "DW_TAG_pointer_type"]
        return (pointers or choices or [("", type_)])[0]


def string(node: Node, field: str) -> str:
    return unescape(node.get(field, '""')).decode(errors="replace")
