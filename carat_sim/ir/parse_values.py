"""The grammar of types and operands."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable

from carat_sim.errors import LoadError
from carat_sim.ir import types
from carat_sim.ir.model import (
    Aggregate,
    BlockAddress,
    Bytes,
    Constant,
    ConstantExpression,
    Global,
    InlineAssembly,
    Instruction,
    Local,
    Unwritten,
    Value,
)
from carat_sim.ir.tokens import Tokens, UnreadableError, name_of, unescape
from carat_sim.ir.types import Type, VectorType

MAX_TYPE_NESTING = 100
_SIMPLE = {
    simple.text: simple
    for simple in (
        types.VOID, types.PTR, types.HALF, types.FLOAT, types.DOUBLE, types.FP80, types.FP128
    )
} | dict.fromkeys(("metadata", "label", "token", "opaque"), types.OPAQUE)  # fmt: skip
_FOREIGN_TYPES = {"bfloat", "ppc_fp128", "x86_amx", "target"}
_INTEGER = re.compile(r"i\d+")
_ZEROS = {"null", "undef", "poison", "zeroinitializer", "none", "false"}
CASTS = {
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast",
}  # fmt: skip
_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor"}
_WRAPPERS = {"dso_local_equivalent", "no_cfi"}
_VALUE_WORDS = _ZEROS | _EXPRESSIONS | _WRAPPERS | {"true", "splat", "blockaddress", "asm"}


class ValueParser(Tokens):
    def __init__(
        self, line: str, named_type: Callable[[str], Type], symbol: Callable[[str], Value]
    ) -> None:
        super().__init__(line)
        self._named_type = named_type
        self._symbol = symbol
        self._depth = 0
        self.space = 0  # of the last type that was read, if that was a pointer

    def separated(self, closer: str) -> bool:
        """True while a comma-separated list has another item before `closer`."""
        self.accept(",")
        return not self.accept(closer)

    def skip_to_type(self) -> None:
        """Pass flags, linkage and attributes: none of them changes what the code means here."""
        while not (
            (token := self.peek()) in _SIMPLE
            or token in _FOREIGN_TYPES
            or token.startswith(("%", "[", "{", "<"))
            or _INTEGER.fullmatch(token)
        ):
            self.skip()

    def type(self) -> Type:
        """type: iN | simple | %name | [N x type] | <N x type> | {types} | <{types}>"""
        self._depth += 1
        if self._depth > MAX_TYPE_NESTING:
            raise LoadError(f"a type is nested more than {MAX_TYPE_NESTING} deep")
        found = self._type(self.take())
        self._depth -= 1
        return found

    def _type(self, token: str) -> Type:
        if token in _SIMPLE:
            self.space = 0
            if self.accept("addrspace"):
                _, self.space, _ = self.take(), int(self.take()), self.take()
            return _SIMPLE[token]
        if _INTEGER.fullmatch(token):
            return types.int_type(int(token[1:]))
        if token[0] == "%":
            return self._named_type(token)
        if token == "{" or (token == "<" and self.peek() == "{"):
            return types.struct_type(*self.struct_body(token))
        if token not in ("[", "<") or not self.peek().isdigit():
            raise UnreadableError(f"the type '{self.peek() if token == '<' else token}'")
        count = int(self.take())
        self.take()
        element = self.type()
        self.take()
        if token == "[":
            return types.array_type(element, count)
        assert isinstance(element, types.Scalar)
        return types.vector_type(element, count)

    def struct_body(self, opener: str) -> tuple[tuple[Type, ...], bool]:
        packed = opener == "<" and self.accept("{")
        fields = []
        while self.separated("}"):
            fields.append(self.type())
        if packed:
            self.expect(">")
        return tuple(fields), packed

    def attributes(self) -> tuple[Type | None, int]:
        """Pass a parameter's attributes, and return its byval type and its alignment."""
        by_value, align = None, 1
        while True:
            token = self.peek()
            if token[:1] == '"' or token == "=":
                self.take()
            elif not token[:1].isalpha() or token in _VALUE_WORDS or token.startswith('c"'):
                return by_value, align
            elif self.accept("byval"):
                self.take()
                by_value = self.type()
                self.take()
            elif self.accept("align"):
                align = int(self.take())
            else:
                self.skip()

    def operand(self) -> Value:
        """operand: type value"""
        return self.value(self.type())

    def value(self, type_: Type) -> Value:
        """value: %local | @global | number | zero | c"..." | aggregate | expression | asm"""
        token = self.take()
        if token[0] == "%":
            return Local(name_of(token), type_)
        if token[0] == "@":
            return self._symbol(name_of(token))
        if token in _ZEROS or token == "true":
            return Constant(int(token == "true"), type_)
        if token[0].isdigit() or token[0] in "+-":
            return Constant(_number(token, type_), type_)
        if token.startswith('c"'):
            return Bytes(unescape(token), type_)
        if token in ("[", "{", "<"):
            return self._aggregate(token, type_)
        if token in _EXPRESSIONS:
            expression = self._expression(token, type_)
            if token in CASTS and isinstance(unset := expression.operands[0], Unwritten):
                return Unwritten(0, type_, unset.variable)
            return ConstantExpression(expression, type_)
        return self._special(token, type_)

    def _aggregate(self, opener: str, type_: Type) -> Value:
        packed = opener == "<" and self.accept("{")
        closer = "}" if packed else {"[": "]", "{": "}", "<": ">"}[opener]
        elements = []
        while self.separated(closer):
            elements.append(self.operand())
        if packed:
            self.expect(">")
        return Aggregate(tuple(elements), type_)

    def _expression(self, opcode: str, type_: Type) -> Instruction:
        """expression: opcode flags ( [type ,] operands [to type] )"""
        while not self.accept("("):
            if self.peek() == "inrange":
                self.skip()
            else:
                self.take()
        expression = Instruction(opcode, type_)
        if opcode == "getelementptr":
            expression.element = self.type()
        while self.separated(")"):
            expression.operands.append(self.operand())
            if self.accept("to"):
                self.type()
        return expression

    def _special(self, token: str, type_: Type) -> Value:
        if token in _WRAPPERS:
            return self.value(type_)
        if token == "splat" and isinstance(type_, VectorType):
            self.take()
            element = self.operand()
            self.take()
            return Aggregate((element,) * type_.count, type_)
        if token == "blockaddress":
            _, function, _, label, _ = (self.take() for _ in range(5))
            target = self._symbol(name_of(function))
            assert isinstance(target, Global)
            return BlockAddress(target.name, name_of(label))
        if token == "asm":
            while self.peek()[0] != '"':
                self.take()
            text, _, _ = self.take(), self.take(), self.take()
            return InlineAssembly(unescape(text).decode(errors="replace"))
        raise UnreadableError(f"the constant '{token}'")


def _number(token: str, type_: Type) -> int:
    if not isinstance(type_, types.FloatType):
        return int(token) % (1 << types.bits_of(type_))
    if token.startswith("0xL"):
        return int(token[19:] + token[3:19], 16)  # fp128 is printed low half first
    if token.startswith(("0xK", "0xH")):
        return int(token[3:], 16)
    # Both float and double are printed as doubles.
    double = bytes.fromhex(token[2:].zfill(16)) if "x" in token else struct.pack(">d", float(token))
    bits = int.from_bytes(double)
    (value,) = struct.unpack(">d", double)
    if type_ is not types.FLOAT:
        return bits
    if math.isnan(value):  # converting would make a signalling one quiet
        return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & (1 << 23) - 1
    return int.from_bytes(struct.pack(">f", value))
