"""Integer operations too long to write inline. Operands and results are unsigned bit patterns."""

from __future__ import annotations

import operator

from carat_sim.machine.traps import Fatal

_EXACT = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def divide_by_zero() -> Fatal:
    return Fatal("division", "integer division by zero")


def sdiv(a: int, b: int, bits: int) -> int:
    a, b = signed(a, bits), signed(b, bits)
    quotient = abs(a) // abs(b)
    return (quotient if (a < 0) == (b < 0) else -quotient) % (1 << bits)


def srem(a: int, b: int, bits: int) -> int:
    return (a - sdiv(a, b, bits) * b) % (1 << bits)


def check_sdiv(a: int, b: int, bits: int) -> None:
    if b == 0:
        raise divide_by_zero()
    if bits >= 32 and a == 1 << bits - 1 and b == (1 << bits) - 1:
        raise Fatal("division", "the most negative integer was divided by -1, which overflows")


def ctpop(a: int, bits: int) -> int:
    return a.bit_count()


def ctlz(a: int, bits: int) -> int:
    return bits - a.bit_length()


def cttz(a: int, bits: int) -> int:
    return (a & -a).bit_length() - 1 if a else bits


def bswap(a: int, bits: int) -> int:
    return int.from_bytes(a.to_bytes(bits // 8), "little")


def bitreverse(a: int, bits: int) -> int:
    return int(f"{a:0{bits}b}"[::-1], 2)


def absolute(a: int, bits: int) -> int:
    return abs(signed(a, bits))


def fshl(high: int, low: int, amount: int, bits: int) -> int:
    return ((high << bits | low) << amount % bits >> bits) % (1 << bits)


def fshr(high: int, low: int, amount: int, bits: int) -> int:
    return ((high << bits | low) >> amount % bits) % (1 << bits)


def limits(is_signed: bool, bits: int) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


def _exact(name: str, a: int, b: int, bits: int) -> tuple[int, int]:
    """The true result of `sadd`, `umul` and the like, and the nearest value that fits."""
    if name[0] == "s":
        a, b = signed(a, bits), b if name == "sshl" else signed(b, bits)
    result = _EXACT[name[1:]](a, min(b, bits) if name[1:] == "shl" else b)
    low, high = limits(name[0] == "s", bits)
    return result, min(max(result, low), high)


def with_overflow(name: str, a: int, b: int, bits: int) -> tuple[int, bool]:
    result, clamped = _exact(name, a, b, bits)
    return result % (1 << bits), result != clamped


def saturating(name: str, a: int, b: int, bits: int) -> int:
    return _exact(name, a, b, bits)[1] % (1 << bits)
