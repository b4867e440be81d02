"""<math.h>, in its three precisions. Like musl's, it never sets errno."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from carat_sim.libc.abi import Ptr, define
from carat_sim.libc.library import Libc
from carat_sim.machine import floats, libm, nans
from carat_sim.machine.floats import Real

_TWO_OPERANDS = ("pow", "atan2", "hypot", "copysign", "fmin", "fmax", "remainder")
_INTRINSICS_ONLY = (
    "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum", "canonicalize",
)  # fmt: skip
_CLASSES = (0, 0, 1, 4, 3, 2, 2, 3, 4, 1)  # FP_NAN and the rest, by LLVM's class number


def _store(c: Libc, target: Ptr, value: Real, bits: int) -> None:
    c.memory.write_int(target, bits // 8, floats.to_bits(value, bits))


def _named(name: str, bits: int, c: Libc, *values: Real) -> Real:
    return libm.function(name, bits)(*values)


def _of_one(function: Callable[[Real], Real]) -> Callable[[Libc, Real], Real]:
    return lambda c, x: function(x)


def _to_integer(name: str, bits: int, c: Libc, x: Real) -> int:
    return floats.to_integer(libm.function(name, bits)(x), True, 64)


def _frexp(bits: int, c: Libc, x: Real, exponent: Ptr) -> Real:
    fraction, power = libm.frexp(x, bits)
    c.memory.write_int(exponent, 4, power)
    return fraction


def _modf(bits: int, c: Libc, x: Real, whole: Ptr) -> Real:
    part, integral = libm.modf(x, bits)
    _store(c, whole, integral, bits)
    return part


def _sincos(bits: int, c: Libc, x: Real, sine: Ptr, cosine: Ptr) -> None:
    _store(c, sine, libm.function("sin", bits)(x), bits)
    _store(c, cosine, libm.function("cos", bits)(x), bits)


def _remquo(bits: int, c: Libc, x: Real, y: Real, quotient: Ptr) -> Real:
    whole = (
        round(Fraction(x) / Fraction(y)) if floats.is_finite(x) and floats.is_finite(y) and y else 0
    )
    c.memory.write_int(quotient, 4, abs(whole) % 2**31 * (-1 if whole < 0 else 1))
    return libm.function("remainder", bits)(x, y)


def _fdim(bits: int, c: Libc, x: Real, y: Real) -> Real:
    return 0.0 if x <= y else floats.arithmetic("fsub", x, y, bits)


def _ilogb(bits: int, c: Libc, x: Real) -> int:
    if x and floats.is_finite(x):
        return floats.exponent_of(x)
    return 2**31 - 1 if abs(x) == math.inf else -(2**31)


def _nextafter(bits: int, c: Libc, x: Real, y: Real) -> Real:
    if x != x or y != y or x == y:
        return y if x == y else nans.result_for(bits, x, y)
    if not floats.is_finite(x):
        leading_one = 1 << 63 if bits == 80 else 0  # which x87 stores
        return floats.from_bits(floats.to_bits(x, bits) - leading_one - 1, bits)
    direction = 1 if y > x else -1
    unit = floats.unit_in_last_place(x, bits)
    if x:  # just inside a power of two the values are twice as dense
        unit = floats.unit_in_last_place(Fraction(x) + direction * unit / 4, bits)
    return floats.round_to(Fraction(x) + direction * unit, bits) or floats.stand_in(x) * 0.0


def _fmod(bits: int, c: Libc, x: Real, y: Real) -> Real:
    return floats.arithmetic("frem", x, y, bits)


def _nan(bits: int, c: Libc, tag: Ptr) -> Real:
    """A tag that is a number, as C writes one, becomes the payload."""
    text = c.memory.string(tag)
    bases = (rb"0[xX][0-9a-fA-F]+", 16), (rb"0[0-7]*", 8), (rb"[1-9][0-9]{0,19}", 10)
    payload = next((int(text, base) for form, base in bases if re.fullmatch(form, text)), 0)
    quiet = floats.to_bits(math.nan, bits)
    lowest_set_bit = quiet & -quiet
    return floats.from_bits(quiet | payload % lowest_set_bit, bits)


# In a signature, R is the function's own precision.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], str, str]] = {
    **{name: (partial(_named, name), "R R", "R") for name in _TWO_OPERANDS},
    "fma": (partial(_named, "fma"), "R R R", "R"),
    **dict.fromkeys(("ldexp", "scalbn"), (partial(_named, "ldexp"), "R Int", "R")),
    "scalbln": (partial(_named, "ldexp"), "R Long", "R"),
    **dict.fromkeys(("lround", "llround"), (partial(_to_integer, "round"), "R", "Long")),
    **dict.fromkeys(("lrint", "llrint"), (partial(_to_integer, "rint"), "R", "Long")),
    "fmod": (_fmod, "R R", "R"),
    "frexp": (_frexp, "R Ptr", "R"),
    "modf": (_modf, "R Ptr", "R"),
    "sincos": (_sincos, "R Ptr Ptr", "None"),
    "remquo": (_remquo, "R R Ptr", "R"),
    "fdim": (_fdim, "R R", "R"),
    "ilogb": (_ilogb, "R", "Int"),
    "nextafter": (_nextafter, "R R", "R"),
    "nexttoward": (_nextafter, "R LongDouble", "R"),
    "nan": (_nan, "Ptr", "R"),
    "__signbit": (lambda bits, c, x: floats.is_negative(x), "R", "Int"),
    "__fpclassify": (
        lambda bits, c, x: _CLASSES[floats.classify(x, bits).bit_length() - 1],
        "R",
        "Int",
    ),
}

for _suffix, _type, _bits in (("", "Double", 64), ("f", "Float", 32), ("l", "LongDouble", 80)):
    for _name, (_function, _takes, _gives) in _FUNCTIONS.items():
        *_parameters, _result = f"{_takes} {_gives}".replace("R", _type).split()
        define(_name + _suffix, partial(_function, _bits), _parameters, _result)
    for _name in sorted(libm.NAMES - {*_INTRINSICS_ONLY, *_FUNCTIONS}):
        define(_name + _suffix, _of_one(libm.function(_name, _bits)), [_type], _type)
