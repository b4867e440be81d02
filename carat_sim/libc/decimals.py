"""Floating-point numbers as text and back, exactly, in any format."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction

from carat_sim.machine import floats
from carat_sim.machine.floats import Real

REAL = re.compile(
    rb"([-+]?)(?:0x(?=\.?[0-9a-f])([0-9a-f]*)\.?([0-9a-f]*)(?:p([-+]?\d+))?"
    rb"|(?=\.?\d)(\d*)\.?(\d*)(?:e([-+]?\d+))?|(inf(?:inity)?|nan(?:\(\w*\))?))",
    re.IGNORECASE,
)
_FAR_OUT = 20_000  # an exponent beyond every format


def decimal_value(digits: bytes) -> int:
    """Unlike `int`, this takes any number of digits."""
    return int(Decimal(digits.decode() or "0"))


def parse(match: re.Match[bytes], bits: int) -> tuple[Real, bool]:
    """The value of a match of `REAL`, and whether it is out of range."""
    sign, hex_whole, hex_part, power, whole, part, exponent, word = match.groups(b"")
    if word:
        return math.copysign(float(word[:3]), -1 if sign == b"-" else 1), False
    if hex_whole or hex_part:
        digits = int(hex_whole + hex_part, 16)
        base = 2
        scale = decimal_value(power) - 4 * len(hex_part)
    else:
        digits = decimal_value(whole + part)
        base = 10
        scale = decimal_value(exponent) - len(part)
    exact = digits * Fraction(base) ** max(-_FAR_OUT - 4 * len(match[0]), min(scale, _FAR_OUT))
    value = floats.round_to(exact, bits)
    too_small = bool(exact) and value != exact and floats.classify(value, bits) < 1 << 8
    return -value if sign == b"-" else value, too_small or not floats.is_finite(value)


def _digits(value: Fraction, places: int) -> str:
    return str(Decimal(round(value * Fraction(10) ** places)))


def _fixed(value: Fraction, precision: int, keep_point: bool) -> str:
    digits = _digits(value, precision).zfill(precision + 1)
    point = len(digits) - precision
    dot = "." if precision or keep_point else ""
    return digits[:point] + dot + digits[point:]


def _power_of_ten(value: Fraction, precision: int) -> int:
    """The exponent of scientific notation, after rounding."""
    if not value:
        return 0
    power = math.floor(floats.exponent_of(value) * math.log10(2)) - 1
    while len(_digits(value, precision - power)) > precision + 1:
        power += 1
    return power


def _hexadecimal(value: Fraction, precision: int | None, keep_point: bool) -> str:
    power = floats.exponent_of(value) if value else 0
    places = 32 if precision is None else precision
    digits = f"{round(value * Fraction(2) ** (4 * places - power)):0{places + 1}x}"
    tail = digits[1:].rstrip("0") if precision is None else digits[1:]
    dot = "." if tail or keep_point else ""
    return f"0x{digits[0]}{dot}{tail}p{power:+d}"


def format_magnitude(value: Real, conversion: str, precision: int | None, alternate: bool) -> str:
    """A finite, non-negative value under `f`, `e`, `g` or `a`."""
    if conversion == "a":
        return _hexadecimal(Fraction(value), precision, alternate)
    precision = 6 if precision is None else precision
    if isinstance(value, float):
        return f"{value:{'#' * alternate}.{precision}{conversion}}"
    if conversion == "f":
        return _fixed(value, precision, alternate)
    precision = max(precision - 1, 0) if conversion == "g" else precision
    power = _power_of_ten(value, precision)
    if conversion == "g" and -4 <= power <= precision:
        text = _fixed(value, precision - power, alternate)
        suffix = ""
    else:
        text = _fixed(value / Fraction(10) ** power, precision, alternate)
        suffix = f"e{power:+03d}"
    if conversion == "g" and not alternate and "." in text:
        text = text.rstrip("0").rstrip(".")
    return text + suffix
