"""The mathematics behind both `<math.h>` and LLVM's intrinsics, with C's answers at the edges.

Functions with an exact answer are exact in every format. `transcendental.py` has the others.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial

from carat_sim.machine import floats, nans, transcendental
from carat_sim.machine.floats import Real, is_finite, is_negative, round_to
from carat_sim.machine.nans import INVALID


def _copysign(x: Real, y: Real) -> Real:
    return x if is_negative(x) == is_negative(y) else -x


def _integral(rounding: Callable[[Real], int]) -> Callable[[Real], Real]:
    def integral(x: Real) -> Real:
        if not is_finite(x):
            return x
        return type(x)(rounding(x)) or _copysign(0.0, x)

    return integral


def _half_away(x: Real) -> int:
    whole = int(x)
    if floats.magnitude(x - whole) < 0.5:
        return whole
    return whole - 1 if x < 0 else whole + 1


def _sqrt(x: Real) -> Real:
    if isinstance(x, float) or x < 0:
        return INVALID if x < 0 else math.sqrt(x)
    scale = Fraction(2) ** (200 - floats.exponent_of(x) // 2)
    root = math.isqrt(int(x * scale * scale))
    # Half a unit stands for the digits that were cut off, so that rounding goes the right way.
    return (root + Fraction(root * root != x * scale * scale, 2)) / scale


def _fma(a: Real, b: Real, c: Real) -> Real:
    if all(map(is_finite, (a, b, c))) and (exact := Fraction(a) * Fraction(b) + Fraction(c)):
        return exact
    return floats.stand_in(a) * floats.stand_in(b) + floats.stand_in(c)


def _extreme(greatest: bool, nan_wins: bool) -> Callable[[Real, Real], Real]:
    def extreme(a: Real, b: Real) -> Real:
        if a != a or b != b:
            return a if (a != a) == nan_wins else b
        return (max if greatest else min)(a, b, key=lambda x: (x, not is_negative(x)))

    return extreme


def _remainder(x: Real, y: Real) -> Real:
    if not is_finite(x) or not y or y != y:
        return INVALID
    if not is_finite(y):
        return x
    return Fraction(x) - Fraction(y) * round(Fraction(x) / Fraction(y)) or _copysign(0.0, x)


def _logb(x: Real) -> Real:
    if not x:
        return -math.inf
    return float(floats.exponent_of(x)) if is_finite(x) else floats.magnitude(x)


def _ldexp(x: Real, exponent: int) -> Real:
    exponent = min(max(exponent, -40_000), 40_000)
    return Fraction(x) * Fraction(2) ** exponent if x and is_finite(x) else x


_OF_SIGN: dict[str, Callable[..., Real]] = {"fabs": abs, "copysign": _copysign}
_EXACT: dict[str, Callable[..., Real]] = {
    **_OF_SIGN,
    "sqrt": _sqrt,
    "floor": _integral(math.floor),
    "ceil": _integral(math.ceil),
    "trunc": _integral(math.trunc),
    "round": _integral(_half_away),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), _integral(round)),
    **dict.fromkeys(("fmin", "minnum", "minimumnum"), _extreme(False, False)),
    **dict.fromkeys(("fmax", "maxnum", "maximumnum"), _extreme(True, False)),
    "minimum": _extreme(False, True),
    "maximum": _extreme(True, True),
    "fma": _fma,
    "remainder": _remainder,
    "logb": _logb,
    "ldexp": _ldexp,
    "canonicalize": lambda x: x,  # but for a NaN, which every function makes quiet
}
NAMES = frozenset((*_EXACT, *transcendental.NAMES))

# Native code leaves what has an exact answer to LLVM, under its own name for it.
LLVM_NAMES = {
    name: name
    for name in ("fabs", "copysign", "sqrt", "floor", "ceil", "trunc", "round", "rint", "fma")
}
LLVM_NAMES |= dict.fromkeys(("fmin", "minnum", "minimum"), "minimum")
LLVM_NAMES |= dict.fromkeys(("fmax", "maxnum", "maximum"), "maximum")
LLVM_NAMES |= {"nearbyint": "rint", "roundeven": "rint"}
TO_INTEGER = {"lround": "round", "llround": "round", "lrint": "rint", "llrint": "rint"}
IN_NATIVE_CODE = (*LLVM_NAMES, *transcendental.FROM_HOST, *TO_INTEGER, "fmod", "ldexp")


@cache
def function(name: str, bits: int) -> Callable[..., Real]:
    """The named function, with its result rounded to a format."""
    if name in _OF_SIGN:  # these leave the rest of a NaN as it is
        return _OF_SIGN[name]
    if name not in _EXACT:
        return partial(transcendental.evaluate, name, bits)

    def rounded(*values: Real) -> Real:
        result = _EXACT[name](*values)
        return round_to(result, bits) if result == result else nans.result_for(bits, *values)

    return rounded


def frexp(x: Real, bits: int) -> tuple[Real, int]:
    exponent = floats.exponent_of(x) + 1 if x and is_finite(x) else 0
    return round_to(_ldexp(x, -exponent), bits), exponent % (1 << 32)


def modf(x: Real, bits: int) -> tuple[Real, Real]:
    whole = function("trunc", bits)(x)
    part = floats.arithmetic("fsub", x, whole, bits) if is_finite(x) or x != x else 0.0
    return _copysign(part, x), whole


def powi(x: Real, exponent: int, bits: int) -> Real:
    """By repeated squaring, rounding at each step as compiled code does."""
    result: Real = 1.0
    for digit in f"{abs(exponent):b}"[::-1]:
        result = floats.arithmetic("fmul", result, x, bits) if digit == "1" else result
        x = floats.arithmetic("fmul", x, x, bits)
    return floats.arithmetic("fdiv", 1.0, result, bits) if exponent < 0 else result
