"""Parsing the C expressions that only look: there is no assignment, and no call."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from carat_sim.errors import UsageError
from carat_sim.ir import c_types
from carat_sim.ir.c_types import CType, Types, integer, pointer_to
from carat_sim.variables.objects import Object, holding

Expression = tuple[Any, ...]  # an operator, and then its operands

MAX_TOKENS = 200
_TOKEN = re.compile(
    r"(?:0[xX]\w+|\d*\.?\d(?:[eE][-+]\d|[\w.])*)|[^\W\d]\w*|'(?:\\.[^']*|[^'\\])'"
    r"|->|<<|>>|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=|\S"
)
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_CHANGES = ("=", "++", "--", *(f"{each}=" for each in "-+*/%&|^"))
_PLAIN_TYPES = {"void": c_types.VOID, "_Bool": c_types.BOOL, "bool": c_types.BOOL}
_PLAIN_TYPES |= {"float": c_types.FLOAT, "double": c_types.DOUBLE}
_SIZES = {"char": 1, "short": 2, "long": 8}
_INTEGER_WORDS = ("signed", "unsigned", "char", "short", "int", "long")
_TAGS, _QUALIFIERS = ("struct", "union", "enum", "class"), ("const", "volatile")
_LETTERS = dict(zip("abtnvfr\\'\"?", b"\a\b\t\n\v\f\r\\'\"?", strict=True))


def parse(text: str, types: Types) -> Expression:
    tokens = [
        each[0] for each, _ in zip(_TOKEN.finditer(text), range(MAX_TOKENS + 1), strict=False)
    ]
    if len(tokens) > MAX_TOKENS:
        raise UsageError(f"an expression can have at most {MAX_TOKENS} names, numbers and signs")
    if change := next((each for each in tokens if each in _CHANGES), None):
        hint = "; did you mean '=='?" if change == "=" else ""
        raise UsageError(f"'{change}' would change the program, and an expression only looks{hint}")
    parser = _Parser(tokens, types)
    expression = parser.conditional()
    parser.expect("")
    return expression


class _Parser:
    def __init__(self, tokens: list[str], types: Types) -> None:
        self._rest, self._types = tokens[::-1], types

    def _peek(self, ahead: int = 0) -> str:
        return self._rest[-1 - ahead] if ahead < len(self._rest) else ""

    def _accept(self, *tokens: str) -> str:
        return self._rest.pop() if self._rest and self._peek() in tokens else ""

    def _mistake(self, wanted: str) -> UsageError:
        found = f"'{self._peek()}'" if self._rest else "the end"
        return UsageError(f"expected {wanted}, but found {found}")

    def expect(self, token: str) -> None:
        if self._peek() != token:
            raise self._mistake(f"'{token}'" if token else "an operator")
        self._accept(token)

    def _name(self, wanted: str) -> str:
        if not self._peek().isidentifier():
            raise self._mistake(wanted)
        return self._rest.pop()

    def conditional(self) -> Expression:
        test = self._binary(0)
        if not self._accept("?"):
            return test
        chosen = self.conditional()
        self.expect(":")
        return "?", test, chosen, self.conditional()

    def _binary(self, least: int) -> Expression:
        left = self._unary()
        while _PRECEDENCE.get(self._peek(), -1) >= least:
            sign = self._rest.pop()
            left = sign, left, self._binary(_PRECEDENCE[sign] + 1)
        return left

    def _unary(self) -> Expression:
        if sign := self._accept("-", "+", "!", "~", "*", "&"):
            return sign, self._unary()
        if self._accept("sizeof"):
            type_ = self._type_in_brackets()
            return "sizeof", ("constant", Object(type_)) if type_ else self._unary()
        if type_ := self._type_in_brackets():
            return "cast", type_, self._unary()
        return self._postfix(self._primary())

    def _postfix(self, operand: Expression) -> Expression:
        while sign := self._accept("[", ".", "->", "("):
            if sign == "(":
                raise UsageError("a call could change the program, and an expression only looks")
            if sign == "[":
                operand = "[", operand, self.conditional()
                self.expect("]")
            else:
                operand = sign, operand, self._name(f"a member's name after '{sign}'")
        return operand

    def _primary(self) -> Expression:
        if self._accept("("):
            inside = self.conditional()
            self.expect(")")
            return inside
        if re.match(r"\.?\d|'.", self._peek()):
            return "constant", _literal(self._rest.pop())
        return "name", self._name("a value")

    def _type_in_brackets(self) -> CType | None:
        word = self._peek(1)
        is_keyword = word in (*_PLAIN_TYPES, *_INTEGER_WORDS, *_TAGS, *_QUALIFIERS)
        if self._peek() != "(" or not (is_keyword or self._types.named(word)):
            return None
        self.expect("(")
        self._accept(*_QUALIFIERS)
        type_ = self._base_type()
        while sign := self._accept("*", *_QUALIFIERS):
            type_ = pointer_to(type_) if sign == "*" else type_
        self.expect(")")
        return type_

    def _base_type(self) -> CType:
        words = Counter(iter(lambda: self._accept(*_INTEGER_WORDS), ""))
        if words:
            size = next((size for word, size in _SIZES.items() if words[word]), 4)
            return integer(size, is_signed=not words["unsigned"])
        keyword = self._accept(*_TAGS)
        name = self._name("a type")
        if not (found := _PLAIN_TYPES.get(name) or self._types.named(name, keyword)):
            raise UsageError(f"the program uses no type '{f'{keyword} {name}'.strip()}'")
        return found


def _literal(token: str) -> Object:
    try:
        if token.startswith("'"):
            return holding(c_types.CHAR, _letter(token[1:-1]))
        if not (whole := _INTEGER.fullmatch(token.lower())):
            type_ = c_types.FLOAT if token[-1] in "fF" else c_types.DOUBLE
            return holding(type_, float(token.rstrip("fFlL")))
        digits, suffix = whole.groups()
        number = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    except ValueError:
        raise UsageError(f"{token} is not a number or a character") from None
    for size, is_signed in ((4, True), (4, False), (8, True), (8, False)):
        may_be_unsigned = "u" in suffix or digits[0] == "0" or size == 8
        is_allowed = "u" not in suffix if is_signed else may_be_unsigned
        value_bits = 8 * size - 1 if is_signed else 8 * size
        if is_allowed and (size == 8 or "l" not in suffix) and number < 1 << value_bits:
            return holding(integer(size, is_signed), number)
    raise UsageError(f"{token} is too large for any integer type")


def _letter(text: str) -> int:
    if len(text) == 1:
        return ord(text)
    if text[1:] in _LETTERS:
        return _LETTERS[text[1:]]
    return int(text[2:], 16) if text[1] == "x" else int(text[1:], 8)
