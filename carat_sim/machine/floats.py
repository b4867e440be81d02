"""Floating point with exact rounding.

A `float` or a `double` is worked on as a Python float. A wider format is an exact `Fraction`,
or a Python float for the values that a fraction lacks: signed zeros, infinities and a `NaN`.
"""

from __future__ import annotations

import math
import operator
import struct
from array import array
from collections.abc import Callable
from fractions import Fraction

from carat_sim.machine import nans
from carat_sim.machine.integers import limits
from carat_sim.machine.nans import INVALID, NaN

Real = float | Fraction

_FORMATS = {
    16: (11, 5),
    32: (24, 8),
    64: (53, 11),
    80: (64, 15),
    128: (113, 15),
}  # digits, exponent
_PACKED = {16: "<e", 32: "<f", 64: "<d"}


def is_negative(value: Real) -> bool:
    return math.copysign(1, value) < 0 if isinstance(value, float) else value < 0


def magnitude(value: Real) -> Real:
    return -value if is_negative(value) else value


def is_finite(value: Real) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def exponent_of(value: Real | int) -> int:
    """The `e` with 2**e <= |value| < 2**(e + 1)."""
    top, bottom = value.as_integer_ratio()
    top = abs(top)
    guess = top.bit_length() - bottom.bit_length()
    is_too_high = top << max(-guess, 0) < bottom << max(guess, 0)
    return guess - 1 if is_too_high else guess


def _bias(bits: int) -> int:
    return (1 << _FORMATS[bits][1] - 1) - 1


def unit_in_last_place(value: Real | int, bits: int) -> Fraction:
    lowest = 1 - _bias(bits)
    return Fraction(2) ** (
        (max(exponent_of(value), lowest) if value else lowest) + 1 - _FORMATS[bits][0]
    )


def round_to(value: Real | int, bits: int) -> Real:
    """The nearest value of a format, with ties going to even. A NaN becomes quiet."""
    if isinstance(value, NaN):
        return nans.quieted(value)
    if isinstance(value, int) and abs(value) < 1 << 53:
        value = float(value)
    if isinstance(value, float):
        if bits == 32:
            return array("f", (value,))[0]
        if bits == 64 or not value or not math.isfinite(value):
            return value
    unit = unit_in_last_place(value, bits)
    rounded = round(Fraction(value) / unit) * unit
    sign = -1.0 if value < 0 else 1.0
    if not rounded:
        return sign * 0.0
    if exponent_of(rounded) > _bias(bits):
        return sign * math.inf
    return rounded if bits > 64 else float(rounded)


def from_bits(pattern: int, bits: int) -> Real:
    if bits in _PACKED:
        value = float(struct.unpack(_PACKED[bits], pattern.to_bytes(bits // 8, "little"))[0])
        if value == value:
            return value
    digits, exponent_bits = _FORMATS[bits]
    sign = -1 if pattern >> (bits - 1) else 1
    biased = (pattern >> bits - 1 - exponent_bits) % (1 << exponent_bits)
    fraction = pattern % (1 << digits - 1)
    if biased == (1 << exponent_bits) - 1:
        return NaN(sign, fraction << _spare_bits(bits)) if fraction else sign * math.inf
    leading_one = 1 << (digits - 1)
    significand = leading_one | fraction if biased else fraction
    scale = Fraction(2) ** (max(biased, 1) - _bias(bits) + 1 - digits)
    return sign * significand * scale if significand else sign * 0.0


def _spare_bits(bits: int) -> int:
    """How many bits of a NaN's fraction a format has no room for."""
    return nans.FRACTION_BITS + 1 - _FORMATS[bits][0]


def to_bits(value: Real, bits: int) -> int:
    if bits in _PACKED and value == value:
        return int.from_bytes(struct.pack(_PACKED[bits], value), "little")
    digits, exponent_bits = _FORMATS[bits]
    width = bits - 1 - exponent_bits
    if is_finite(value):
        significand = int(abs(Fraction(value)) / unit_in_last_place(value, bits))
        biased = exponent_of(value) + _bias(bits) if significand >> digits - 1 else 0
    else:
        biased, significand = (1 << exponent_bits) - 1, 1 << digits - 1
    if value != value:
        fraction = value.fraction if isinstance(value, NaN) else nans.QUIET
        significand |= fraction >> _spare_bits(bits)
    sign = 1 << (bits - 1) if is_negative(value) else 0
    # x87 stores the leading one; the IEEE formats leave it out.
    return sign | (biased << width) | (significand % (1 << width))


def fdiv(a: float, b: float) -> float:
    if b:
        return a / b
    if a != a or a == 0:
        return a or INVALID
    return math.copysign(math.inf, a) * math.copysign(1, b)


def frem(a: float, b: float) -> float:
    return INVALID if b == 0 or math.isinf(a) else math.fmod(a, b)


_OPERATIONS: dict[str, tuple[Callable[..., Real], Callable[[float, float], float]]] = {
    "fadd": (operator.add, operator.add),
    "fsub": (operator.sub, operator.sub),
    "fmul": (operator.mul, operator.mul),
    "fdiv": (operator.truediv, fdiv),
    "frem": (lambda a, b: a - b * int(a / b), frem),
}


def stand_in(value: Real) -> float:
    """A float of the same sign and class, for working out zeros, infinities and NaNs."""
    if is_finite(value) and value:
        return -1.0 if value < 0 else 1.0
    return float(value)


def arithmetic(opcode: str, a: Real, b: Real, bits: int) -> Real:
    """An operation in a format that Python lacks: done exactly, then rounded once."""
    exact, special = _OPERATIONS[opcode]
    if opcode == "frem" and is_finite(a) and b in (math.inf, -math.inf):
        return a
    is_ordinary = is_finite(a) and is_finite(b) and (b or opcode in ("fadd", "fsub"))
    if is_ordinary and (result := exact(Fraction(a), Fraction(b))):
        return round_to(result, bits)
    rough = special(stand_in(a), stand_in(b))
    return rough if rough == rough else nans.result_for(bits, a, b)


def calculate(opcode: str, first: int, second: int, bits: int) -> int:
    """A binary instruction, from bits to bits.

    A double has enough digits that working in it and then rounding changes no narrower result.
    """
    a, b = from_bits(first, bits), from_bits(second, bits)
    if bits > 64:
        return to_bits(arithmetic(opcode, a, b, bits), bits)
    result = _OPERATIONS[opcode][1](float(a), float(b))
    if result != result:
        result = nans.result_for(bits, a, b)
    return to_bits(round_to(result, bits), bits)


def to_integer(value: Real, is_signed: bool, bits: int) -> int:
    """Out of range the result is poison; this gives what x86 gives."""
    half = 1 << (31 if is_signed and bits <= 32 else max(bits, 64) - 1)
    fits = is_finite(value) and -half <= (whole := int(value)) < (half if is_signed else 2 * half)
    return (whole if fits else half) % (1 << bits)


def to_integer_saturating(value: Real, is_signed: bool, bits: int) -> int:
    low, high = limits(is_signed, bits)
    return 0 if value != value else int(min(max(value, low), high)) % (1 << bits)


def classify(value: Real, bits: int) -> int:
    """The bit that `llvm.is.fpclass` gives to a value's class."""
    if value != value:
        return 1 << (0 if nans.is_signalling(value) else 1)
    if not is_finite(value) or not value:
        distance = 3 if value else 0
    else:
        distance = 2 if exponent_of(value) > -_bias(bits) else 1
    return 1 << (5 - distance if is_negative(value) else 6 + distance)
