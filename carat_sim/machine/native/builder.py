"""Writing LLVM IR as text, with the structs and functions of the C mechanisms at hand."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from carat_sim.machine.mechanisms import built_with, c, common, type_of

UNLIKELY = "!prof !0"  # on a branch: its second way is seldom taken
_KEEP_REGISTERS = (
    "slow_",
    "quick_escape",
    "check_load_quickly",
    "check_store_quickly",
)  # as KEEPS_REGISTERS says in their C


def _llvm_type(c_type: Any) -> str:
    if c_type.kind in ("pointer", "function", "array"):
        return "ptr"
    if c_type.kind == "void":
        return "void"
    return "i1" if c_type.cname == "_Bool" else f"i{8 * c.ffi.sizeof(c_type)}"


@cache
def field(path: str) -> tuple[int, str]:
    """The offset and type of a field such as `Cpu.counts.loads`."""
    struct, *names = path.split(".")
    type_ = c.ffi.typeof(struct)
    for name in names:
        type_ = dict(type_.fields)[name].type
    return c.ffi.offsetof(struct, *names), _llvm_type(type_)


@cache
def _signature(mechanism: str) -> tuple[str, list[str]]:
    type_ = type_of(mechanism)
    return _llvm_type(type_.result), [_llvm_type(each) for each in type_.args]


class Builder:
    """A value is the text of an operand, such as `%v7` or `42`."""

    def __init__(self, is_draft: bool) -> None:
        self.is_draft = is_draft
        self.lines: list[str] = []
        self.block = "entry"  # the one being written
        self.allocas: list[str] = []
        self._declared: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._count = 0

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def let(self, expression: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {expression}")
        return name

    def begin(self, label: str) -> None:
        self.block = label
        self.lines.append(f"{label}:")

    def continue_if(self, condition: str, otherwise: str) -> None:
        label = self.fresh()
        self.emit(f"br i1 {condition}, label %{label}, label %{otherwise}, {UNLIKELY}")
        self.begin(label)

    def scratch(self, size: int) -> str:
        """Some bytes on the host's stack."""
        name = f"%{self.fresh()}"
        self.allocas.append(f"{name} = alloca [{size // 8} x i64]")
        return name

    def equal(self, a: object, b: object) -> str:
        return self.let(f"icmp eq i64 {a}, {b}")

    def add(self, a: str, b: object) -> str:
        return a if b == 0 else self.let(f"add i64 {a}, {b}")

    def offset(self, pointer: str, amount: object) -> str:
        return self.let(f"getelementptr i8, ptr {pointer}, i64 {amount}") if amount else pointer

    def load(self, type_: str, pointer: str, offset: object = 0) -> str:
        return self.let(f"load {type_}, ptr {self.offset(pointer, offset)}, align 1")

    def store(self, type_: str, value: object, pointer: str, offset: object = 0) -> None:
        self.emit(f"store {type_} {value}, ptr {self.offset(pointer, offset)}, align 1")

    def get(self, struct: str, path: str) -> str:
        offset, type_ = field(path)
        return self.load(type_, struct, offset)

    def set(self, struct: str, path: str, value: object) -> None:
        offset, type_ = field(path)
        self.store(type_, value, struct, offset)

    def increase(self, path: str, amount: int) -> None:
        """Add to one of the CPU's counters."""
        self.set("%cpu", path, self.add(self.get("%cpu", path), amount))

    def call_external(self, name: str, result: str, arguments: list[tuple[str, object]]) -> str:
        """Call a function of the host's. LLVM declares its own intrinsics."""
        if name.startswith(_KEEP_REGISTERS):
            result = f"preserve_mostcc {result}"
        if not name.startswith("llvm."):
            types = ", ".join(type_ for type_, _ in arguments)
            self._declared.setdefault(name, f"declare {result} @{name}({types})")
        return self._call(f"@{name}", result, arguments)

    def _call(self, callee: str, result: str, arguments: list[tuple[str, object]]) -> str:
        listed = ", ".join(f"{type_} {value}" for type_, value in arguments)
        if result.endswith("void"):
            self.emit(f"call {result} {callee}({listed})")
            return ""
        return self.let(f"call {result} {callee}({listed})")

    def call(self, mechanism: str, *arguments: object) -> str:
        """Call a function of the C mechanisms. A shortcut is inlined, except in a draft."""
        result, types = _signature(mechanism)
        if not self.is_draft and mechanism in built_with(mechanism).shortcuts:
            self._inline(mechanism)
        values = [int(each) if isinstance(each, int) else each for each in arguments]
        typed: list[tuple[str, object]] = [
            (f"{type_} zeroext" if type_ in ("i1", "i8", "i16") else type_, value)
            for type_, value in zip(types, values, strict=True)
        ]
        if not self.is_draft or mechanism not in common().places:
            return self.call_external(mechanism, result, typed)
        # LLVM's quick code generator can call through a pointer, but not by name.
        function = self.load("ptr", "%mechanisms", 8 * common().places[mechanism])
        return self._call(function, result, typed)

    def _inline(self, shortcut: str) -> None:
        built = built_with(shortcut)
        source = built.shortcuts[shortcut]
        if shortcut not in self._declared and built.needs:  # a plug-in's may name other things
            for name in built.needs.keys() & set(re.findall(r"@([\w.$]+)", source)):
                self._declared.setdefault(name, built.needs[name])
            for line in built.types.splitlines():
                if f"{(name := line.partition(' ')[0])} = " not in common().types:
                    self._types[name] = line
        inlined = source.replace("define", "define internal", 1)
        self._declared[shortcut] = inlined.replace(") {\n", ") alwaysinline {\n", 1)

    def module(self, function: str) -> str:
        weights = '!0 = !{!"branch_weights", i32 2000, i32 1}'
        types = "" if self.is_draft else common().types
        return "\n".join(
            [types, *self._types.values(), *self._declared.values(), function, weights]
        )
