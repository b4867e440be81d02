"""Pointers: an address, and beside it the identity of the allocation that it came from.

    an address    | 62 swapped | 61..48 ToAST's epoch | 47..0 |

Identity 0 means none: null, a function, or a number. A 64-bit integer that was made from a pointer
keeps its identity too, for as long as it is only copied or offset.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from carat_sim.compiler import shared_library

WORD = (1 << 64) - 1
SIGN = 1 << 63
SWAPPED = 1 << 62  # makes an address non-canonical, so that using it faults
EPOCH_SHIFT, EPOCHS = 48, 1 << 14  # ToAST makes a pointer a capability with these bits
EPOCH_BITS = EPOCHS - 1 << EPOCH_SHIFT
NEGATED = 1 << 32  # in an identity: the value is `n - address`, so it moves the opposite way
TAG_SHIFT = 33  # in an identity: above this is which local variable, if a back end needs to know

PAGE = 1 << 12  # the default of `machine.page`, and the unit of the fast paths' own tables
GRAIN = 16  # every allocation is aligned to this, even in swap
FIRST_ADDRESS = 0x10000  # nothing lives below, so that null and small offsets from it fault
VIRTUAL_START = 1 << 44  # of the addresses that a pager hands out: above any physical one
ENTRY_SIZE = 16  # the bytes of the code region that stand for one function or label
# Second addresses for mapped bytes, above any in swap. See `kernel/memory/synonyms.py`.
FIRST_SYNONYM, SYNONYMS_END = SWAPPED + (3 << 46), SWAPPED + (4 << 46)
SYNONYMS = range(FIRST_SYNONYM, SYNONYMS_END)
# The shared library's functions and its own memory, at addresses that no allocation can have.
LIBRARY_CODE, LIBRARY_START = 6 << 60, shared_library.START
LIBRARY_STACK = 32 << 10  # the size of the stack that its frames have
NOWHERE = WORD  # what a mechanism gives for an address that does not exist


class Access(IntEnum):
    """A kind of access, or a permission. Each level includes the ones below it."""

    NONE = 0
    READ = 1
    WRITE = 2

    @property
    def label(self) -> str:
        return ("none", "read", "read-write")[self]


@dataclass(slots=True, unsafe_hash=True)
class Pointer:
    address: int
    identity: int = 0

    def __add__(self, offset: int) -> Pointer:
        return Pointer(self.address + offset & WORD, self.identity)

    def __bool__(self) -> bool:
        return self.address != 0

    @property
    def target(self) -> int:
        """The allocation whose moves it must follow."""
        return self.identity % NEGATED

    def moved(self, delta: int) -> Pointer:
        return self + (-delta if self.identity & NEGATED else delta)

    def without_epoch(self) -> Pointer:
        return Pointer(self.address & ~EPOCH_BITS, self.identity)


NULL = Pointer(0)


def storage(address: int) -> int:
    """Where in Memory the bytes of a flat address are, whether or not they are swapped out."""
    return address & SWAPPED - 1
