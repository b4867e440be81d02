"""Functions such as `sin` and `exp`, whose answers can only be approximated.

For a `float` or a `double` they are the host's, which both tiers call. Many hosts have no wider
type, so for a `long double` mpmath works them out to many more digits than it has.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

from carat_sim.machine import floats, jit, nans
from carat_sim.machine.floats import Real, is_finite

FROM_HOST = (
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc",
    "lgamma", "tgamma", "pow", "atan2", "hypot",
)  # fmt: skip
NAMES = (*FROM_HOST, "exp10")
# Outside their domains glibc gives these a NaN without a sign, and in `long double` two more.
_POSITIVE_NAN = ("asin", "acos", "log10", "tgamma")
_POSITIVE_WIDE_NAN = (*_POSITIVE_NAN, "log", "log2")
_ANGLES = ("acos", "atan", "atan2")
_PRECISION = 256  # in bits
_FAR_OUT = 20_000  # an exponent beyond every format


def evaluate(name: str, bits: int, *values: Real) -> Real:
    result = _in_double(name, *values) if bits <= 64 else _in_more_digits(name, *values)
    if result == result:
        return floats.round_to(result, bits)
    if values[0] == values[0] and name in (_POSITIVE_NAN if bits <= 64 else _POSITIVE_WIDE_NAN):
        return abs(nans.INVALID)
    return nans.result_for(bits, *values)


def _in_double(name: str, *values: Real) -> float:
    if name == "exp10":  # which some hosts lack
        name, values = "pow", (10.0, *values)
    return float(jit.host_function(name, len(values))(*values))


def _in_more_digits(name: str, *values: Real) -> Real:
    """At a zero, an infinity or a pole, and outside its domain, a function is as for a double."""
    if name == "hypot" and not all(values):
        return floats.magnitude(values[0] or values[1])
    if name == "pow" and values[0] < 0 and is_finite(values[1]) and values[1] % 1 == 0:
        power = _in_more_digits(name, -values[0], values[1])
        return -power if values[1] % 2 else power
    if all(each and is_finite(each) for each in values) and (found := _by_mpmath(name, *values)):
        return found
    rough = _in_double(name, *map(_similar_double, values))
    if name in _ANGLES and rough and is_finite(rough):  # then it is a multiple of 45 degrees
        return round(4 * rough / math.pi) * _by_mpmath("atan", 1.0)
    return rough


def _similar_double(value: Real) -> float:
    """It has the same sign, is on the same side of 1, and is odd, even or neither just the same."""
    if not is_finite(value) or value in (-1, 0, 1):
        return float(value)
    if -1 < value < 1:
        size = 0.5
    elif value % 1:
        size = 1.5
    else:
        size = 2 + float(value % 2)
    return floats.stand_in(value) * size


@cache
def _mpmath() -> Any:
    import mpmath  # few programs need it

    context = mpmath.MPContext()
    context.prec = _PRECISION
    return context


_FORMULAS: dict[str, Callable[..., Any]] = {
    "exp2": lambda mp, x: mp.exp(x * mp.ln2),
    "exp10": lambda mp, x: mp.exp(x * mp.ln10),
    "log2": lambda mp, x: mp.log(x, 2),
    "cbrt": lambda mp, x: mp.sign(x) * mp.cbrt(abs(x)),
    "erfc": lambda mp, x: mp.erfc(min(x, _FAR_OUT)),
    "lgamma": lambda mp, x: mp.loggamma(x).real,
    "tgamma": lambda mp, x: mp.gamma(x),
    "pow": lambda mp, x, y: mp.exp(y * mp.log(x)) if x > 0 else mp.nan,
}


def _by_mpmath(name: str, *values: Real) -> Fraction:
    """Or 0, if the answer is no finite real number."""
    mp = _mpmath()
    operands = [mp.fdiv(*each.as_integer_ratio()) for each in values]
    try:
        found = (
            _FORMULAS[name](mp, *operands) if name in _FORMULAS else getattr(mp, name)(*operands)
        )
    except ValueError:  # a pole
        return Fraction(0)
    if found.imag or not mp.isfinite(found):
        return Fraction(0)
    # Without its last digits an exact answer, such as that of pow(3, 41), is exact again.
    fraction, exponent = mp.frexp(mp.fadd(found.real, 0, prec=_PRECISION - 64))
    digits = int(mp.ldexp(fraction, _PRECISION))
    return digits * Fraction(2) ** (min(max(exponent, -_FAR_OUT), _FAR_OUT) - _PRECISION)
