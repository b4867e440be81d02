"""Native code's 80-bit arithmetic, against exact fractions."""

from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from carat_sim.machine import floats
from carat_sim.machine.mechanisms import c

ONE = 1 << 63
SIGNIFICANDS = st.integers(0, ONE - 1) | st.sampled_from([0, 1, ONE - 1, 1 << 10, 3 << 10, 1 << 39])
EXPONENTS = st.integers(16383 - 70, 16383 + 70) | st.sampled_from([1, 15361, 17406, 32766, 32767])
NUMBERS = st.builds(
    lambda sign, exponent, fraction: sign << 79 | exponent << 64 | ONE | fraction,
    st.integers(0, 1),
    EXPONENTS,
    SIGNIFICANDS,
) | st.sampled_from([0, 1 << 79, 5])


def operate(name, a, b=0):
    """The result, or None if it is left to the interpreter."""
    place = c.ffi.new("u8[]", list(a.to_bytes(16, "little") + b.to_bytes(16, "little")))
    is_usual = c.extended_operate(place, getattr(c, f"EXTENDED_{name}"))
    return int.from_bytes(bytes(place)[:16], "little") if is_usual else None


def is_moderate(*numbers):
    return all(abs((each >> 64 & 0x7FFF) - 16383) <= 70 for each in numbers)


@settings(max_examples=500)
@given(NUMBERS, NUMBERS, st.integers(-2, 2), st.booleans())
def test_arithmetic(a, b, nudge, are_close):
    b = (a + nudge) % (1 << 80) | ONE if are_close and is_moderate(a) else b
    for name in ("add", "sub", "mul", "div"):
        result = operate(name.upper(), a, b)
        assert result in (floats.calculate(f"f{name}", a, b, 80), None)
        assert result is not None or not is_moderate(a, b)
    if (order := operate("COMPARE", a, b)) is not None:
        x, y = floats.from_bits(a, 80), floats.from_bits(b, 80)
        assert order == ((x > y) - (x < y)) % (1 << 128)


@settings(max_examples=300)
@given(NUMBERS, st.integers(0, 2**64 - 1))
def test_conversions(a, word):
    value = floats.from_bits(a, 80)
    for name, bits in (("DOUBLE", 64), ("FLOAT", 32)):
        result = operate(f"TO_{name}", a)
        assert result in (floats.to_bits(floats.round_to(value, bits), bits), None)
        assert result is not None or not is_moderate(a)
    for name, number in (("SIGNED", (word ^ ONE) - ONE), ("UNSIGNED", word)):
        assert operate(f"TO_{name}", a) in (floats.to_integer(value, name == "SIGNED", 64), None)
        assert floats.from_bits(operate(f"FROM_{name}", word), 80) == Fraction(number)
    if (wide := operate("FROM_DOUBLE", word)) is not None:
        assert wide == floats.to_bits(floats.from_bits(word, 64), 80)
