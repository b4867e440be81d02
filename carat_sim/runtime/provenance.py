"""Pins: what happens when a program treats an address as a number.

A program that has seen an address may depend on it in ways that no patch can follow, so its
allocation must never move again. Offsets, and differences or orderings within one allocation, come
out the same wherever it is, and so pin nothing.
"""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.machine.events import Events
from carat_sim.machine.pointers import (
    FIRST_ADDRESS,
    SIGN,
    SWAPPED,
    WORD,
    identity_of,
    make_pointer,
)
from carat_sim.machine.traps import Unsettled
from carat_sim.runtime.allocations import Allocation, AllocationTable, Pin, Trace

NEGATED = 1 << 48  # in an identity: the value is `n - address`, so it moves the opposite way
_FAR = 1 << 46  # where every allocation is taken to be, when its place must not matter


class Provenance:
    def __init__(
        self,
        table: AllocationTable,
        events: Events,
        where: Callable[[], tuple[int, Trace]],
        exact: bool,
    ) -> None:
        self.exact = exact
        self.has_pins = not exact  # without provenance, any two addresses may be compared
        self.pinned = 0
        self.ignored: dict[int, Pin] = {}  # the pins that the paper's tracking did without
        self._table = table
        self._events = events
        self._where = where

    def _allocation(self, value: int) -> Allocation | None:
        return self._table.get(identity_of(value) & ~NEGATED)

    def observe(self, value: int, reason: str = "its address was used as a number") -> int:
        allocation = self._allocation(value)
        if allocation and not allocation.pin:
            if not self.exact:
                if allocation.identity not in self.ignored:
                    self.ignored[allocation.identity] = Pin(reason, *self._where())
                return value & WORD
            if allocation.freed is None and (allocation.is_swapped or allocation.may_grow):
                raise Unsettled(allocation.identity)
            allocation.pin = Pin(reason, *self._where())
            self.has_pins = True
            self.pinned += 1
            self._events.emit("pin", allocation=allocation.identity, reason=reason)
        return value & WORD

    def add(self, a: int, b: int) -> int:
        first, second = identity_of(a), identity_of(b)
        if first and second and first ^ second != NEGATED:
            reason = "its address was combined with another allocation's"
            return (self.observe(a, reason) + self.observe(b, reason)) & WORD
        identity = 0 if first and second else first or second
        return make_pointer(identity, a + b) if identity else (a + b) & WORD

    def subtract(self, a: int, b: int) -> int:
        identity = identity_of(b)
        return self.add(a, make_pointer(identity ^ NEGATED, -b) if identity else -b & WORD)

    def distance(self, a: int, b: int) -> int:
        """A difference that is only compared with a size: other allocations are far away."""
        return _FAR if self._are_apart(a, b) else self.subtract(a, b)

    def order(self, a: int, b: int, signed: bool) -> int:
        """Negative, zero or positive, as `a` is below, at or above `b`."""
        first, second = identity_of(a), identity_of(b)
        fixed = not first or not second
        if first == second or (fixed and not FIRST_ADDRESS <= (b if first else a) & WORD < SWAPPED):
            x, y = self._nominal(a), self._nominal(b)
        else:
            reason = "its address was ordered against another allocation's"
            x, y = self.observe(a, reason), self.observe(b, reason)
        return (x ^ SIGN) - (y ^ SIGN) if signed else x - y

    def _nominal(self, value: int) -> int:
        """The value as it would be if its allocation were at a fixed place."""
        allocation = self._allocation(value)
        offset = _FAR - allocation.address if allocation else 0
        return (value - offset if identity_of(value) & NEGATED else value + offset) & WORD

    def _are_apart(self, a: int, b: int) -> bool:
        first, second = self._table.get(identity_of(a)), self._table.get(identity_of(b))
        return bool(first and second and first is not second and not (first.pin and second.pin))

    def apart(self, a: int, b: int, like_a: int, like_b: int) -> bool:
        """Whether a range test compares the same two allocations in both of its halves."""
        same = identity_of(a) == identity_of(like_a) and identity_of(b) == identity_of(like_b)
        return same and self._are_apart(a, b)

    def alias(self, a: int, b: int) -> bool:
        """Whether equal addresses with different identities will stay equal."""
        allocations = (self._allocation(a), self._allocation(b))
        return not self.exact or all(each is None or each.pin for each in allocations)

    def as_pointer(self, value: int) -> int:
        if identity_of(value) & NEGATED:
            value = self.observe(value)
        return make_pointer(identity_of(value), value)

    def mask_pointer(self, pointer: int, mask: int) -> int:
        """Clearing low bits is safe up to the allocation's alignment, which every move keeps."""
        allocation = self._allocation(pointer)
        if allocation and ~mask & WORD >= (16 if allocation.is_swapped else allocation.align):
            self.observe(pointer, "its address was masked")
        return make_pointer(identity_of(pointer), pointer & mask)
