"""Exact counts at the price of one subtraction for each stretch of straight code.

Running code burns *fuel*: one integer that holds every counter.

    | instructions left | loads | stores | guards | tracking | calls |   20 bits each but the first

The low fields start as all ones and count down, so they never borrow from the budget.
"""

from __future__ import annotations

from typing import NamedTuple

_FIELD = 20
_FIELD_MASK = (1 << _FIELD) - 1
BUDGET_SHIFT = 5 * _FIELD
MAX_BUDGET = 1 << 17  # keeps each field from overflowing


class Counts(NamedTuple):
    instructions: int = 0
    loads: int = 0
    stores: int = 0
    guards: int = 0
    tracking: int = 0
    calls: int = 0  # entries to the program's own functions

    def pack(self) -> int:
        return sum(count << _FIELD * place for place, count in enumerate(reversed(self)))

    def plus(self, burnt: int) -> Counts:
        return Counts(
            self.instructions + (burnt >> BUDGET_SHIFT),
            self.loads + (burnt >> 4 * _FIELD & _FIELD_MASK),
            self.stores + (burnt >> 3 * _FIELD & _FIELD_MASK),
            self.guards + (burnt >> 2 * _FIELD & _FIELD_MASK),
            self.tracking + (burnt >> _FIELD & _FIELD_MASK),
            self.calls + (burnt & _FIELD_MASK),
        )


def fuel_for(budget: int) -> int:
    return (budget + 1 << BUDGET_SHIFT) - 1
