"""The NaNs of x86-64, whatever the host is.

IEEE 754 leaves open which NaN an operation gives, and processors differ. A program can tell, since
`printf` shows the sign. So no NaN that the host's arithmetic has made ever reaches the guest.
"""

from __future__ import annotations

import math
from typing import Self

FRACTION_BITS = 112  # of the widest format
QUIET = 1 << FRACTION_BITS - 1


class NaN(float):
    """Its fraction is kept as in the widest format. The top bit of that says that it is quiet,
    and the rest is its payload."""

    fraction: int

    def __new__(cls, sign: float, fraction: int = QUIET) -> Self:
        made = super().__new__(cls, math.copysign(math.nan, sign))
        made.fraction = fraction
        return made

    @property
    def sign(self) -> float:
        return math.copysign(1, self)

    def __neg__(self) -> NaN:
        return NaN(-self.sign, self.fraction)

    def __abs__(self) -> NaN:
        return NaN(1, self.fraction)


INVALID = NaN(-1)  # what 0 / 0 and the like give


def is_signalling(value: object) -> bool:
    return isinstance(value, NaN) and not value.fraction & QUIET


def quieted(nan: NaN) -> NaN:
    return NaN(nan.sign, nan.fraction | QUIET)


def result_for(bits: int, *operands: object) -> NaN:
    """Which NaN an operation gives, if it gives one.

    SSE passes on the first NaN among its operands. The x87 passes on the largest.
    """
    given = [each for each in operands if isinstance(each, NaN)]
    if not given:
        return INVALID
    if bits <= 64:
        return quieted(given[0])
    return quieted(max(given, key=lambda each: (each.fraction, each.sign)))
