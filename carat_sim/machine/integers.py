"""Integer operations. Operands and results are unsigned bit patterns."""

from __future__ import annotations

import operator

from carat_sim.machine.traps import Fatal

_RING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_SIMPLE = _RING | {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_EXACT = _RING | {"shl": operator.lshift}


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def _divide(opcode: str, a: int, b: int, bits: int) -> int:
    """The quotient is rounded towards zero."""
    if b == 0:
        raise Fatal("division", "integer division by zero")
    if opcode[0] == "s":
        a, b = signed(a, bits), signed(b, bits)
        if bits >= 32 and a == -(1 << bits - 1) and b == -1:
            raise Fatal("division", "the most negative integer was divided by -1, which overflows")
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if opcode.endswith("div") else a - quotient * b


def shift_mask(bits: int) -> int:
    """Shifting by the width or more is poison. Like x86, use only the low bits of the count."""
    return (1 << max(bits - 1, 31).bit_length()) - 1


def calculate(opcode: str, a: int, b: int, bits: int) -> int:
    """A binary instruction."""
    if opcode in _SIMPLE:
        result: int = _SIMPLE[opcode](a, b)
    elif opcode == "shl":
        result = a << (b & shift_mask(bits))
    elif opcode == "lshr":
        result = a >> (b & shift_mask(bits))
    elif opcode == "ashr":
        result = signed(a, bits) >> (b & shift_mask(bits))
    else:
        result = _divide(opcode, a, b, bits)
    return result % (1 << bits)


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
        a = signed(a, bits)
        b = b if name == "sshl" else signed(b, bits)
    result = _EXACT[name[1:]](a, min(b, bits) if name[1:] == "shl" else b)
    low, high = limits(name[0] == "s", bits)
    return result, min(max(result, low), high)


def with_overflow(name: str, a: int, b: int, bits: int) -> tuple[int, int]:
    result, clamped = _exact(name, a, b, bits)
    return result % (1 << bits), int(result != clamped)


def saturating(name: str, a: int, b: int, bits: int) -> int:
    return _exact(name, a, b, bits)[1] % (1 << bits)
