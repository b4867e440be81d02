"""A module, read from LLVM's own canonical print. Functions are decoded only on request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from carat_sim.errors import LoadError
from carat_sim.ir import types
from carat_sim.ir.debug import DebugInfo
from carat_sim.ir.model import Block, Function, Global, GlobalVariable, Instruction, Value
from carat_sim.ir.parse_instructions import InstructionParser
from carat_sim.ir.parse_values import MAX_TYPE_NESTING
from carat_sim.ir.tokens import NESTING, UnreadableError, name_of, spell
from carat_sim.ir.types import Type

RESERVED = "carat."  # the prefix of every function and register that a pass adds

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_SYMBOL = re.compile(rf"(@{_NAME})\(")
_DEFINITION = re.compile(rf"([%@]{_NAME}) = ")
_ALIAS = re.compile(r"(?:[\w()]+ )*?alias ")
_LABEL = re.compile(rf"({_NAME}):")
_VARIABLE = re.compile(rf"\s+#dbg_(?:declare|value)\([^%,(]*(%{_NAME}), !(\d+), !DIExpression\(\)")
_DEBUG = re.compile(r"!dbg !(\d+)")
_ALLOCA_ALIGNMENT = re.compile(r" = alloca .*, align (\d{3,})")
_BLOCK_ADDRESS = re.compile(rf"blockaddress\((@{_NAME}), (%{_NAME})\)")


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.bodies: dict[str, range] = {}  # function -> its lines, from `define` to `}`
        self.declared: dict[str, bool] = {}  # function -> whether it may be missing
        self._globals: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._type_texts: dict[str, str] = {}
        self._types: dict[str, Type] = {}
        self._nesting = 0
        nodes: dict[int, str] = {}
        for number, line in enumerate(self.lines):
            if line.startswith("!") and line[1].isdigit():
                name, _, node = line.partition(" = ")
                nodes[int(name[1:])] = node
            elif line.startswith(("%", "@", "de")):
                self._index(number, line)
        self.debug = DebugInfo(nodes)

    def _index(self, number: int, line: str) -> None:
        if definition := _DEFINITION.match(line):
            name = definition[1]
            rest = line[definition.end() :]
            if name[0] == "%":
                self._type_texts[name] = rest.removeprefix("type ")
            else:
                table = self._aliases if _ALIAS.match(rest) else self._globals
                table[name_of(name)] = rest
        elif symbol := _SYMBOL.search(line):
            if line.startswith("define"):
                self.bodies[name_of(symbol[1])] = range(number, self.lines.index("}", number) + 1)
            else:
                self.declared[name_of(symbol[1])] = " extern_weak " in line[: symbol.start()]

    def _parser(self, line: str) -> InstructionParser:
        return InstructionParser(line, self._named_type, self._symbol)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            if self._nesting > MAX_TYPE_NESTING:
                raise LoadError(f"{name} is nested more than {MAX_TYPE_NESTING} types deep")
            self._nesting += 1
            try:
                parser = self._parser(self._type_texts[name])
                opener = parser.take()
                body = ((), False) if opener == "opaque" else parser.struct_body(opener)
            finally:
                self._nesting -= 1
            self._types[name] = types.struct_type(*body, name)
        return self._types[name]

    def _symbol(self, name: str) -> Value:
        if name not in self._aliases:
            return Global(name)
        parser = self._parser(self._aliases[name])
        while parser.take() != ",":  # the aliasee's own type comes first
            if parser.peek() in ("(", "{", "[", "<"):
                _skip_brackets(parser)
        return parser.operand() if parser.peek() == "ptr" else parser.value(types.PTR)

    @cached_property
    def variables(self) -> dict[str, GlobalVariable]:
        try:
            return {name: self._variable(name, text) for name, text in self._globals.items()}
        except UnreadableError as reason:
            raise LoadError(f"a global variable uses {reason}, which is not supported") from None

    def _variable(self, name: str, text: str) -> GlobalVariable:
        """variable: linkage... global|constant type [value] [, align N] [, !dbg !N]"""
        parser = self._parser(text)
        words = []
        while (word := parser.take()) not in ("global", "constant"):
            if word == "ifunc":
                raise UnreadableError("an ifunc")
            words.append(word)
        type_ = parser.type()
        weak = "extern_weak" in words
        initializer = None if weak or "external" in words else parser.value(type_)
        debug = parser.following("!dbg")
        return GlobalVariable(
            name,
            type_,
            initializer,
            constant=word == "constant",
            thread_local="thread_local" in words,
            weak=weak,
            align=int(parser.following("align") or type_.align),
            debug=int(debug[1:]) if debug else None,
        )

    @cached_property
    def labels_taken(self) -> list[tuple[str, str]]:
        """Each (function, label) whose address is taken, for computed goto."""
        found = _BLOCK_ADDRESS.findall(self.text) if "blockaddress(" in self.text else []
        return list(dict.fromkeys((name_of(function), name_of(label)) for function, label in found))

    def type_id(self, type_info: str) -> int:
        """The selector that a landing pad gets for a caught type. Catching anything is 1."""
        return self._type_ids.get(type_info, 1)

    @cached_property
    def _type_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._globals, 2)}

    @cached_property
    def stack_alignment(self) -> int:
        """The greatest that any local variable needs."""
        return max(map(int, _ALLOCA_ALIGNMENT.findall(self.text)), default=1)

    @cached_property
    def is_cpp(self) -> bool:
        return any(name.startswith("_Z") for name in self.bodies)

    def has_pointer_va_list(self, function: str) -> bool:
        """On Apple Silicon a va_list is just a pointer. Linking leaves only this sign of it."""
        group = re.search(r"\) [^!{]*?(#\d+)", self.lines[self.bodies[function].start])
        return bool(group and group[1] in self._apple_attributes)

    @cached_property
    def _apple_attributes(self) -> set[str]:
        return set(re.findall(r'\nattributes (#\d+) = .*"target-cpu"="apple', self.text))

    def operand(self, text: str) -> Value:
        return self._parser(text).operand()

    def location_of(self, function: str) -> int | None:
        body = self.bodies.get(function)  # the library's functions have none
        found = body and _DEBUG.search(self.lines[body.start])
        return int(found[1]) if found else None

    def decode(self, name: str) -> Function:
        """A fresh copy of a function, without any instrumentation that the text came with."""
        span = self.bodies[name]
        try:
            signature, parameters = self._parser(self.lines[span.start]).header()
        except UnreadableError as reason:
            raise LoadError(f"{name} takes or returns {reason}, which is not supported") from None
        function = Function(name, signature, parameters, {}, {}, self.location_of(name))
        # An unnamed entry block takes the number after the unnamed parameters.
        block = Block(str(sum(parameter.name.isdigit() for parameter in parameters)))
        records: list[str] = []
        for line in _statements(self.lines[span.start + 1 : span.stop - 1]):
            if line.startswith("    #"):
                records.append(line.strip())
                if variable := _VARIABLE.match(line):
                    function.variables.setdefault(name_of(variable[1]), int(variable[2]))
            elif label := _LABEL.match(line):
                block = Block(name_of("%" + label[1]))
            elif not _is_instrumentation(instruction := self._parser(line).instruction()):
                instruction.text, instruction.records, records = line.strip(), tuple(records), []
                block.instructions += _in_plain_form(instruction)
                function.blocks[block.label] = block
        return function


def _skip_brackets(parser: InstructionParser) -> None:
    depth = 0
    while depth := depth + NESTING.get(parser.peek(), 0):
        parser.take()


def _statements(lines: list[str]) -> Iterator[str]:
    """Join the lines of the instructions that LLVM prints over several."""
    parts: list[str] = []
    for line in lines:
        if line.startswith(("    ", "  ]")) and not line.startswith("    #"):
            parts.append(line)
        elif line:
            if parts:
                yield "\n".join(parts)
            parts = [line]
    yield "\n".join(parts)


def _in_plain_form(instruction: Instruction) -> list[Instruction]:
    """An invoke becomes a call and then a jump, so that only calls call and only jumps jump."""
    if instruction.opcode == "resume":
        return [instruction, Instruction("unreachable", text="; it does not return")]
    if instruction.opcode != "invoke":
        return [instruction]
    jump = Instruction("invoked", labels=instruction.labels, location=instruction.location)
    jump.text = f"; on to %{spell(jump.labels[0])}"
    instruction.opcode, instruction.labels = "call", []
    return [instruction, jump]


def _is_instrumentation(instruction: Instruction) -> bool:
    return instruction.callee.startswith(RESERVED)
