"""What a move has done, or has yet to do, to each pointer in a picture."""

from __future__ import annotations

from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.pointers import Pointer
from carat_sim.simulator.moves import Move, Patch, Place

_PATCHING = ("patch escapes", "patch registers")


class PatchMarks:
    def __init__(self, kernel: Kernel, move: Move | None) -> None:
        """The move is under way, or has only just ended."""
        self._kernel = kernel
        self._is_under_way = bool(move and not move.finished)
        self._patches = [*move.escapes, *move.registers] if move else []
        self._done = move.patched if move else 0
        self._latest = self._done - 1 if move and move.phase in _PATCHING else -1
        self._numbers = {each.place or each.holder: n for n, each in enumerate(self._patches)}
        self._claimed: set[int] = set()

    def latest_slot(self) -> tuple[int, int] | None:
        """The allocation and the offset of the slot that the last step patched."""
        place = self._patches[self._latest].place if self._latest >= 0 else None
        holder = self._kernel.table.live(place[0]) if place else None
        return (holder.identity, holder.size + place[1]) if holder and place else None

    def state(self, place: Place | None, register: str, pointer: Pointer) -> str:
        """Of a pointer that is in a slot, or else in the named register."""
        if self._is_stale(pointer):
            return "stale"
        number = self._numbers.get(place or register)
        if number is None and not place:  # several variables can share one register
            same = (n for n, each in enumerate(self._patches) if _is_register_with(each, pointer))
            number = next(same, None)
        if number is None or pointer.address != self._value(number):
            return ""
        self._claimed.add(number)
        return self._state(number)

    def _is_stale(self, pointer: Pointer) -> bool:
        target = self._kernel.table.live(pointer.target)
        stale = self._kernel.moves.stale.values()
        if not target or target.address <= pointer.address <= target.end:
            return False
        return any((e.identity, e.value) == (pointer.target, pointer.address) for e in stale)

    def _value(self, number: int) -> int:
        return self._patches[number].new if number < self._done else self._patches[number].old

    def _state(self, number: int) -> str:
        if number == self._latest:
            return "patching"
        return "patched" if number < self._done else "waiting"

    def unclaimed(self, most: int) -> tuple[list[tuple[str, Pointer, str]], int]:
        """A few of the pointers that nobody has asked about, and how many more there are."""
        numbers = range(len(self._patches) if self._is_under_way else 0)
        left = [each for each in numbers if each not in self._claimed]
        nearest = sorted(sorted(left, key=lambda each: abs(each - self._done + 1))[:most])
        rows = []
        for number in nearest:
            patch = self._patches[number]
            pointer = Pointer(self._value(number), patch.allocation)
            rows.append((patch.holder.rpartition(": ")[2], pointer, self._state(number)))
        return rows, len(left) - len(rows)


def _is_register_with(patch: Patch, pointer: Pointer) -> bool:
    return not patch.place and pointer.address in (patch.old, patch.new)
