"""IR types, with the sizes and alignments that x86-64 and Apple Silicon share.

Types are interned by the functions at the bottom, so `is` compares them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    text: str
    size: int = 0  # the stride in an array, padding included
    align: int = 1

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A pickle names the types that have names here, so that they stay interned."""
        names = (name for name, value in globals().items() if value is self)
        return next(names, None) or super().__reduce__()

    @property
    def stored(self) -> int:
        """How many bytes a load or a store touches."""
        return self.size


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scalar(Type):
    bits: int

    @property
    def stored(self) -> int:
        return (self.bits + 7) // 8


class IntType(Scalar):
    pass


class FloatType(Scalar):
    pass


class PointerType(Scalar):
    pass


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ArrayType(Type):
    element: Type
    count: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VectorType(Type):
    element: Scalar
    count: int

    @property
    def stored(self) -> int:
        return (self.element.bits * self.count + 7) // 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StructType(Type):
    fields: tuple[Type, ...]
    offsets: tuple[int, ...]


def align_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


@cache
def int_type(bits: int) -> IntType:
    stored = (bits + 7) // 8
    align = min(_power_of_two(stored), 16)
    return IntType(f"i{bits}", align_up(stored, align), align, bits=bits)


@cache
def array_type(element: Type, count: int) -> ArrayType:
    text = f"[{count} x {element}]"
    return ArrayType(text, element.size * count, element.align, element=element, count=count)


@cache
def vector_type(element: Scalar, count: int) -> VectorType:
    size = _power_of_two((element.bits * count + 7) // 8)
    return VectorType(f"<{count} x {element}>", size, size, element=element, count=count)


@cache
def struct_type(fields: tuple[Type, ...], packed: bool = False, name: str = "") -> StructType:
    offsets, end = [], 0
    for field in fields:
        offsets.append(end if packed else align_up(end, field.align))
        end = offsets[-1] + field.size
    align = 1 if packed else max((field.align for field in fields), default=1)
    body = "{ " + ", ".join(field.text for field in fields) + " }"
    text = name or (f"<{body}>" if packed else body)
    return StructType(text, align_up(end, align), align, fields=fields, offsets=tuple(offsets))


VOID = Type("void")
OPAQUE = Type("metadata")  # labels, tokens and metadata: they have no value at run time
I1, I8, I16, I32, I64 = (int_type(bits) for bits in (1, 8, 16, 32, 64))
PTR = PointerType("ptr", 8, 8, bits=64)
HALF = FloatType("half", 2, 2, bits=16)
FLOAT = FloatType("float", 4, 4, bits=32)
DOUBLE = FloatType("double", 8, 8, bits=64)
FP80 = FloatType("x86_fp80", 16, 16, bits=80)
FP128 = FloatType("fp128", 16, 16, bits=128)


def bits_of(type_: Type) -> int:
    assert isinstance(type_, Scalar), type_
    return type_.bits


def is_composite(type_: Type) -> bool:
    return isinstance(type_, StructType | ArrayType | VectorType)


def members(type_: Type) -> Iterator[tuple[int, Type]]:
    """The offset and type of each direct member of a struct, an array or a vector."""
    if isinstance(type_, StructType):
        yield from zip(type_.offsets, type_.fields, strict=True)
    elif isinstance(type_, ArrayType | VectorType):
        stride = type_.element.size if isinstance(type_, ArrayType) else type_.element.stored
        for index in range(type_.count):
            yield index * stride, type_.element


@cache
def scalars_in(type_: Type) -> tuple[tuple[int, Scalar], ...]:
    """The offset and type of each scalar that a value is made of, however deeply nested."""
    if isinstance(type_, Scalar):
        return ((0, type_),)
    return tuple(
        (offset + inner_offset, scalar)
        for offset, inner in members(type_)
        for inner_offset, scalar in scalars_in(inner)
    )


def scalars_of_member(type_: Type, indices: tuple[int, ...]) -> slice:
    """Which of a composite's scalars are those of a nested member."""
    first = 0
    for index in indices:
        first += sum(len(scalars_in(member(type_, earlier))) for earlier in range(index))
        type_ = member(type_, index)
    return slice(first, first + len(scalars_in(type_)))


def member(type_: Type, index: int) -> Type:
    if isinstance(type_, StructType):
        return type_.fields[index]
    assert isinstance(type_, ArrayType | VectorType), type_
    return type_.element


@cache
def contains(type_: Type, scalar: Type) -> bool:
    if isinstance(type_, StructType):
        return any(contains(field, scalar) for field in type_.fields)
    if isinstance(type_, ArrayType | VectorType):
        return contains(type_.element, scalar)
    return type_ is scalar
