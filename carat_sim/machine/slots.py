"""Where a frame keeps its registers, and the values that the interpreter finds there.

    a frame    | header | parameters, or the result | other registers |

A scalar takes a 64-bit word, or more if it is wider. If it may be a pointer, its identity follows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I64, PTR, Scalar, Type, scalars_in
from carat_sim.machine.pointers import WORD, Pointer

HEADER_WORDS = 3
MAX_REGISTER_BYTES = 1 << 16

# A scalar is its bits, as an unsigned int, unless it has an identity. That goes for floating point
# too. A struct, an array or a vector is a flat tuple of its scalars.
Word: TypeAlias = int | Pointer
Datum: TypeAlias = Any  # a Word, a tuple of them, or None for void


def word_of(bits: int, identity: int) -> Word:
    return Pointer(bits, identity) if identity else bits


def pointer_of(word: Word) -> Pointer:
    return word if isinstance(word, Pointer) else Pointer(word)


def scalars_of(datum: Datum) -> tuple[Word, ...]:
    return datum if isinstance(datum, tuple) else (datum,)


def datum_of(scalars: Any, type_: Type) -> Datum:
    return scalars[0] if isinstance(type_, Scalar) else tuple(scalars)


def zero(type_: Type) -> Datum:
    return datum_of([0] * len(scalars_in(type_)), type_)


class Place(NamedTuple):
    """Of one scalar."""

    word: int
    type: Scalar
    has_identity: bool

    def read(self, words: Any) -> Word:
        at, type_, has_identity = self
        bits: int = words[at]
        if has_identity:
            identity = words[at + 1]
            return Pointer(bits, identity) if identity else bits
        for more in range(1, (type_.bits + 63) // 64):
            bits |= words[at + more] << 64 * more
        return bits & (1 << type_.bits) - 1

    def write(self, words: Any, value: Word) -> None:
        at, type_, has_identity = self
        if isinstance(value, Pointer):
            words[at], words[at + 1] = value.address, value.identity
        elif has_identity:
            words[at], words[at + 1] = value, 0
        else:
            for part in range((type_.bits + 63) // 64):
                words[at + part] = value >> 64 * part & WORD


@dataclass(frozen=True, slots=True)
class Slot:
    """Of one register."""

    type: Type
    places: tuple[Place, ...]
    end: int  # the word after its last

    def read(self, words: Any) -> Datum:
        if isinstance(self.type, Scalar):
            return self.places[0].read(words)
        return tuple(place.read(words) for place in self.places)

    def write(self, words: Any, value: Datum) -> None:
        for place, scalar in zip(self.places, scalars_of(value), strict=False):
            place.write(words, scalar)


def slot_at(word: int, type_: Type, may_be_pointer: bool) -> Slot:
    """`may_be_pointer` says whether its 64-bit integers may be pointers."""
    places = []
    for _, scalar in scalars_in(type_) if type_.size <= MAX_REGISTER_BYTES else ():
        has_identity = scalar is PTR or (scalar is I64 and may_be_pointer)
        places.append(Place(word, scalar, has_identity))
        word += 2 if has_identity else (scalar.bits + 63) // 64
    return Slot(type_, tuple(places), word)


class Convention(NamedTuple):
    """What a caller and its callee agree on. a dynamic frame has three depths after these."""

    parameters: tuple[Slot, ...]
    result: Slot
    end: int


DYNAMIC_WORDS = 3
BASE, VARARGS, FIXED = range(3)  # those of its start, its variadic arguments and its fixed part


@cache
def convention(signature: Signature) -> Convention:
    parameters, end = [], HEADER_WORDS
    for type_ in signature.parameters:
        parameters.append(slot_at(end, type_, may_be_pointer=True))
        end = parameters[-1].end
    result = slot_at(HEADER_WORDS, signature.result, may_be_pointer=True)
    return Convention(tuple(parameters), result, max(end, result.end))
