"""Working out an expression, by C's rules of conversion."""

from __future__ import annotations

import operator
from collections.abc import Callable
from difflib import get_close_matches
from math import isfinite
from typing import Any

from carat_sim.errors import UsageError
from carat_sim.ir import c_types
from carat_sim.ir.c_types import CType, integer, pointer_to
from carat_sim.machine import floats
from carat_sim.variables.expressions import Expression
from carat_sim.variables.objects import Object, holding
from carat_sim.variables.scope import Scope

_INT, _LONG, _SIZE = integer(4), integer(8), integer(8, is_signed=False)
_WHOLE = ("integer", "char", "bool", "enum")
_NUMBER = (*_WHOLE, "float")
_SCALAR = (*_NUMBER, "pointer")
Operation = Callable[[Any, Any], Any]
_COMPARISONS: dict[str, Operation] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt,
    "<=": operator.le, ">=": operator.ge,
}  # fmt: skip
_ARITHMETIC: dict[str, Operation] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Operation] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_CONSTANTS = {"true": holding(c_types.BOOL, 1), "false": holding(c_types.BOOL, 0)}
_CONSTANTS |= dict.fromkeys(("NULL", "nullptr"), holding(pointer_to(c_types.VOID), 0))


class BadValueError(UsageError):
    """The expression makes sense, but not with the values that it has now."""


def _promoted(found: Object) -> CType:
    type_ = found.type
    if type_.kind == "float":
        return type_
    is_narrow = type_.size < 4 or (found.bits and found.bits[1] < 32)
    return _INT if is_narrow else integer(type_.size, type_.is_signed)


def _common_type(left: Object, right: Object) -> CType:
    def rank(type_: CType) -> tuple[bool, int, bool]:
        return type_.kind == "float", type_.size, not type_.is_signed

    return max(_promoted(left), _promoted(right), key=rank)


def _require(sign: str, kinds: tuple[str, ...], *operands: Object) -> None:
    for each in operands:
        if each.type.kind not in kinds:
            raise UsageError(f"'{sign}' cannot be used on a value of type {each.type.name}")


def _member(record: Object, name: str) -> Object | None:
    members = record.type.members()
    direct = (record.member(each) for each in members if each.name == name)
    nested = (_member(record.member(each), name) for each in members if not each.name)
    return next(direct, None) or next(filter(None, nested), None)


def _suggestion(name: str, known: list[str]) -> str:
    return "".join(f"; did you mean '{each}'?" for each in get_close_matches(name, known, 1))


class Evaluator:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._memory = scope, scope.memory

    def evaluate(self, expression: Expression) -> Object:
        found = self._evaluate(expression)
        return self._memory.pointee(found) if found.type.kind == "reference" else found

    def is_true(self, expression: Expression) -> bool:
        _require("a test", _SCALAR, found := self._operand(expression))
        return bool(self._memory.number(found))

    def _operand(self, expression: Expression) -> Object:
        """An array or a function stands for its address."""
        found = self.evaluate(expression)
        if found.type.kind not in ("array", "function"):
            return found
        return self._address_of(found.part(found.type.target or found.type, 0))

    def _evaluate(self, expression: Expression) -> Object:
        match expression:
            case "constant", Object() as constant:
                return constant
            case "name", name:
                return self._named(name)
            case "sizeof", operand:
                if not (type_ := self.evaluate(operand).type).size:
                    raise UsageError(f"the size of {type_.name} is not known")
                return holding(_SIZE, type_.size)
            case "cast", type_, operand:
                return self._cast(type_, self._operand(operand))
            case "&", operand:
                return self._address_of(self.evaluate(operand))
            case "!", operand:
                return holding(_INT, not self.is_true(operand))
            case "*", operand:
                return self._follow("*", self._operand(operand))
            case sign, operand:
                return self._unary(sign, self._operand(operand))
            case "?", test, chosen, other:
                return self.evaluate(chosen if self.is_true(test) else other)
            case "&&", left, right:
                return holding(_INT, self.is_true(left) and self.is_true(right))
            case "||", left, right:
                return holding(_INT, self.is_true(left) or self.is_true(right))
            case "[", left, right:
                return self._follow(
                    "[]", self._binary("+", self._operand(left), self._operand(right))
                )
            case ".", operand, name:
                return self._select(self.evaluate(operand), name)
            case "->", operand, name:
                if (pointer := self._operand(operand)).type.kind == "record":
                    raise UsageError(f"{pointer.type.name} is not a pointer; use '.{name}'")
                return self._select(self._follow("->", pointer), name)
        sign, left, right = expression
        return self._binary(sign, self._operand(left), self._operand(right))

    def _named(self, name: str) -> Object:
        if found := self._scope.find(name):
            return found
        this = self._scope.find("this")
        if this and (found := _member(self._memory.pointee(this), name)):
            return found
        if (number := self._scope.types.enumerator(name)) is not None:
            return holding(_INT if abs(number) < 1 << 31 else _LONG, number)
        if name not in _CONSTANTS:
            raise UsageError(f"there is no '{name}' here{_suggestion(name, self._scope.names())}")
        return _CONSTANTS[name]

    def _select(self, record: Object, name: str) -> Object:
        if record.type.kind == "pointer":
            raise UsageError(f"{record.type.name} is a pointer; use '->{name}'")
        if not (found := _member(record, name)):
            hint = _suggestion(name, [each.name for each in record.type.members()])
            raise UsageError(f"{record.type.name} has no member '{name}'{hint}")
        return found

    def _follow(self, sign: str, pointer: Object) -> Object:
        _require(sign, ("pointer",), pointer)
        if pointer.type.element.kind == "void":
            raise UsageError(f"'{sign}' cannot be used on a void pointer; cast it first")
        if not self._memory.pointer(pointer).address:
            return Object(pointer.type.element, 0)  # which has a size, but cannot be read
        return self._memory.pointee(pointer)

    def _address_of(self, found: Object) -> Object:
        if found.address is None or found.bits:
            raise UsageError("that has no address: it is a bit-field, in a register, or a result")
        block = self._memory.kernel.table.containing(found.address)
        return holding(pointer_to(found.type), found.address, block.identity if block else 0)

    def _cast(self, type_: CType, found: Object) -> Object:
        if type_.kind not in _SCALAR or found.type.kind not in _SCALAR:
            raise UsageError(f"{found.type.name} cannot be cast to {type_.name}")
        number = self._memory.number(found)
        if type_.kind != "float" and not isfinite(number):
            raise BadValueError(f"{number} cannot be cast to {type_.name}")
        keeps_origin = type_.kind == found.type.kind == "pointer"
        return holding(type_, number, self._memory.pointer(found).identity if keeps_origin else 0)

    def _unary(self, sign: str, found: Object) -> Object:
        _require(sign, _WHOLE if sign == "~" else _NUMBER, found)
        number = self._memory.number(found)
        if sign == "~":
            number = ~int(number)
        elif sign == "-":
            number = -number
        return holding(_promoted(found), number)

    def _binary(self, sign: str, left: Object, right: Object) -> Object:
        if "pointer" in (left.type.kind, right.type.kind):
            return self._with_pointer(sign, left, right)
        _require(
            sign, _NUMBER if sign in (*_COMPARISONS, *_ARITHMETIC, "/") else _WHOLE, left, right
        )
        if sign in ("<<", ">>"):
            return self._shift(sign, left, int(self._memory.number(right)))
        type_ = _common_type(left, right)
        a, b = (self._memory.number(self._cast(type_, each)) for each in (left, right))
        if sign in _COMPARISONS:
            return holding(_INT, _COMPARISONS[sign](a, b))
        if sign not in ("/", "%"):
            return holding(type_, (_ARITHMETIC | _BITWISE)[sign](a, b))
        if type_.kind == "float":
            return holding(type_, floats.fdiv(a, b))
        if not b:
            raise BadValueError("it divides by zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)  # C rounds towards zero
        return holding(type_, quotient if sign == "/" else a - quotient * b)

    def _shift(self, sign: str, found: Object, places: int) -> Object:
        type_ = _promoted(found)
        number = int(self._memory.number(found))
        if not 0 <= places < 8 * type_.size:
            raise BadValueError(f"{type_.name} cannot be shifted by {places}")
        return holding(type_, number << places if sign == "<<" else number >> places)

    def _with_pointer(self, sign: str, left: Object, right: Object) -> Object:
        _require(sign, (*_WHOLE, "pointer"), left, right)
        if sign == "+" and right.type.kind == "pointer":
            left, right = right, left
        a, b = self._place(left), self._place(right)
        if sign in _COMPARISONS:
            return holding(_INT, _COMPARISONS[sign](a, b))
        stride = left.type.element.size or 1
        kinds = (left.type.kind, right.type.kind)
        if sign == "-" and kinds == ("pointer", "pointer"):
            return holding(_LONG, (a - b) // stride)
        if sign not in ("+", "-") or right.type.kind == "pointer":
            raise UsageError(f"'{sign}' cannot be used on {left.type.name} and {right.type.name}")
        identity = self._memory.pointer(left).identity
        return holding(left.type, _ARITHMETIC[sign](a, b * stride), identity)

    def _place(self, found: Object) -> int:
        if found.type.kind == "pointer":
            return self._memory.behind(self._memory.pointer(found))
        return int(self._memory.number(found))
