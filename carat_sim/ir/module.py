"""A module, read from LLVM's own canonical print. Functions are decoded only on request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from carat_sim.errors import LoadError
from carat_sim.ir import types
from carat_sim.ir.debug import DebugInfo
from carat_sim.ir.model import (
    Block,
    Function,
    Global,
    GlobalVariable,
    Instruction,
    Unwritten,
    Value,
)
from carat_sim.ir.parse_instructions import InstructionParser
from carat_sim.ir.parse_values import MAX_TYPE_NESTING
from carat_sim.ir.tokens import NESTING, UnreadableError, name_of, spell
from carat_sim.ir.types import Type

RESERVED = "carat."  # the prefix of every function and register that a pass adds
UNWRITTEN = f"{RESERVED}unwritten."  # and a variable's name

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_TOP_LEVEL = re.compile(r"\n((?:[%@!]|define |declare ).*)")  # metadata, with its `!`, comes last
MENTION = re.compile(rf"(@{NAME})")
_SYMBOL = re.compile(rf"(@{NAME})\(")
_DEFINITION = re.compile(rf"([%@]{NAME}) = ")
_ALIAS = re.compile(r"(?:[\w()]+ )*?alias ")
_INSTRUCTION = re.compile(r"  \S")
_LABEL = re.compile(rf"({NAME}):")
_VARIABLE = re.compile(rf"\s+#dbg_(?:declare|value)\([^%,(]*(%{NAME}), !(\d+), !DIExpression\(\)")
_DEBUG = re.compile(r"!dbg !(\d+)")
_ALLOCA_ALIGNMENT = re.compile(r" = alloca .*, align (\d{3,})")
_APPLE_GROUP = re.compile(r'\nattributes (#\d+) = .*"target-cpu"="apple')
_BLOCK_ADDRESS = re.compile(rf"blockaddress\((@{NAME}), (%{NAME})\)")


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.bodies: dict[str, slice] = {}  # function -> its text, from `define` to `}`
        self.declared: dict[str, bool] = {}  # function -> whether it may be missing
        self.aliases: dict[str, str] = {}
        self.type_texts: dict[str, str] = {}
        self._globals: dict[str, str] = {}
        self._types: dict[str, Type] = {}
        self._nesting = 0
        at = 0
        while (found := _TOP_LEVEL.search(text, at)) and found[1][0] != "!":
            at = self._index(found)
        self._code_end = found.start() if found else len(text)
        self.debug = DebugInfo(text, self._code_end)

    def _index(self, found: re.Match[str]) -> int:
        """Note a type, a variable or a function. Returns where it ends."""
        line = found[1]
        if definition := _DEFINITION.match(line):
            name = definition[1]
            rest = line[definition.end() :]
            if name[0] == "%":
                self.type_texts[name] = rest.removeprefix("type ")
            else:
                table = self.aliases if _ALIAS.match(rest) else self._globals
                table[name_of(name)] = rest
        elif symbol := _SYMBOL.search(line):
            if line.startswith("define"):
                end = self.text.index("\n}", found.end()) + len("\n}")
                self.bodies[name_of(symbol[1])] = slice(found.start(1), end)
                return end
            self.declared[name_of(symbol[1])] = " extern_weak " in line[: symbol.start()]
        return found.end()

    def body(self, function: str) -> str:
        return self.text[self.bodies[function]]

    def _header(self, function: str) -> str:
        start = self.bodies[function].start
        return self.text[start : self.text.index("\n", start)]

    def types_named_in(self, text: str) -> set[str]:
        return self.type_texts.keys() & self._type_like.findall(text)

    @cached_property
    def _type_like(self) -> re.Pattern[str]:
        """Registers begin with `%` too, but few begin as a type does: `%struct`, say."""
        starts = "|".join({re.escape(name[1:5]) for name in self.type_texts})
        return re.compile(rf"%(?={starts}){NAME}")

    def _parser(self, line: str) -> InstructionParser:
        return InstructionParser(line, self._named_type, self.symbol)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            if self._nesting > MAX_TYPE_NESTING:
                raise LoadError(f"{name} is nested more than {MAX_TYPE_NESTING} types deep")
            self._nesting += 1
            try:
                parser = self._parser(self.type_texts[name])
                opener = parser.take()
                body = ((), False) if opener == "opaque" else parser.struct_body(opener)
            finally:
                self._nesting -= 1
            self._types[name] = types.struct_type(*body, name)
        return self._types[name]

    def symbol(self, name: str) -> Value:
        if name.startswith(UNWRITTEN):
            return Unwritten(0, types.PTR, name.removeprefix(UNWRITTEN))
        if name not in self.aliases:
            return Global(name)
        parser = self._parser(self.aliases[name])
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
    def functions_in_variables(self) -> list[str]:
        """Those whose addresses a variable starts out with, perhaps under another name."""
        texts = " ".join((*self._globals.values(), *self.aliases.values()))
        return [name for name in map(name_of, set(MENTION.findall(texts))) if name in self.bodies]

    @cached_property
    def labels_taken(self) -> list[tuple[str, str]]:
        """Each (function, label) whose address is taken, for computed goto."""
        found = _BLOCK_ADDRESS.findall(self.text, 0, self._code_end)
        return list(dict.fromkeys((name_of(function), name_of(label)) for function, label in found))

    @cached_property
    def stack_alignment(self) -> int:
        """The greatest that any local variable needs."""
        return max(map(int, _ALLOCA_ALIGNMENT.findall(self.text, 0, self._code_end)), default=1)

    @cached_property
    def is_cpp(self) -> bool:
        return any(name.startswith("_Z") for name in self.bodies)

    def has_pointer_va_list(self, function: str) -> bool:
        """On Apple Silicon a va_list is just a pointer. Linking leaves only this sign of it."""
        group = re.search(r"\) [^!{]*?(#\d+)", self._header(function))
        return bool(group and group[1] in self._apple_attributes)

    @property
    def is_for_apple_silicon(self) -> bool:
        return bool(self._apple_attributes)

    @cached_property
    def _apple_attributes(self) -> set[str]:
        return set(_APPLE_GROUP.findall(self.text, self.text.find("\nattributes "), self._code_end))

    def operand(self, text: str) -> Value:
        return self._parser(text).operand()

    def location_of(self, function: str) -> int | None:
        found = function in self.bodies and _DEBUG.search(self._header(function))
        return int(found[1]) if found else None

    def decode(self, name: str) -> Function:
        """A fresh copy of a function, without any instrumentation that the text came with."""
        return self._decode(name, self.body(name).split("\n")[:-1])

    def sketch(self, name: str, words: Sequence[str]) -> Function:
        """A function with only the lines that have one of these words, which is quick to read."""
        entry, _, rest = self.body(name).partition("\n\n")
        lines = [self._header(name), *_lines_with(words, entry), "  unreachable"]
        return self._decode(name, [*lines, f"{RESERVED}rest:", *_lines_with(words, rest)])

    def _decode(self, name: str, lines: list[str]) -> Function:
        try:
            signature, parameters = self._parser(lines[0]).header()
        except UnreadableError as reason:
            raise LoadError(f"{name} takes or returns {reason}, which is not supported") from None
        function = Function(name, signature, parameters, {}, {}, self.location_of(name))
        # An unnamed entry block takes the number after the unnamed parameters.
        block = Block(str(sum(parameter.name.isdigit() for parameter in parameters)))
        records: list[str] = []
        for line in _statements(lines[1:]):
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


def _lines_with(words: Sequence[str], text: str) -> list[str]:
    """An invoke keeps its second line."""
    if not (present := [word for word in words if word in text]):
        return []
    lines = text.replace("\n          to label ", " to label ").split("\n")
    found = {at for word in present for at, line in enumerate(lines) if word in line}
    return [lines[at] for at in sorted(found) if _INSTRUCTION.match(lines[at])]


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
