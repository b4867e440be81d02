"""How a run ended, and whether two runs differ in anything but addresses."""

from __future__ import annotations

import re
from itertools import zip_longest

from carat_sim.machine.events import Event
from carat_sim.machine.pointers import FIRST_ADDRESS, SWAPPED, VIRTUAL_START
from carat_sim.simulator.simulator import Simulator

_NUMBER = re.compile(rb"(0[xX][0-9a-fA-F]+|\b[0-9a-fA-F]+\b)")
_LONGEST_ADDRESS, _LONGEST_QUOTE = 20, 60


class Outcome:
    """Made before a run, and completed after it."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._seen: list[range] = []  # printing an address as a number pins its allocation
        size = simulator._machine.memory.size
        virtual = simulator._kernel.bus.backend.addresses
        self._anywhere = [range(FIRST_ADDRESS, size), range(virtual.start, virtual.stop)]
        self._anywhere.append(range(SWAPPED, SWAPPED + VIRTUAL_START))  # what %p may print
        self._stop_listening = simulator.subscribe(self._note_pin, "pin")

    def _note_pin(self, event: Event) -> None:
        block = self._simulator._kernel.table[event.data["allocation"]]
        self._seen.append(range(block.address, block.end + 1))

    def complete(self) -> Outcome:
        self._stop_listening()
        simulator = self._simulator
        self.status, self.instructions = simulator.status, simulator.instructions
        self.output = simulator.output + simulator.error_output
        self.fault = next((each for each in simulator.faults if each.kind != "steps"), None)
        self.report = simulator.report(self.fault) if self.fault else ""
        return self

    def is_address(self, word: bytes) -> bool:
        if len(word) > _LONGEST_ADDRESS or not _NUMBER.fullmatch(word):
            return False
        values = [int(word, 16), *([int(word)] if word.isdigit() else [])]
        places = self._seen + self._anywhere if word.startswith(b"0x") else self._seen
        return any(value in each for each in places for value in values)


def _quoted(line: bytes | None) -> str:
    if line is None:
        return "nothing"
    text = line.decode(errors="replace")
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return repr(text)


def _are_alike(plain: Outcome, expected: bytes, other: Outcome, found: bytes) -> bool:
    words = zip_longest(_NUMBER.split(expected), _NUMBER.split(found), fillvalue=b"?")
    return all(a == b or (plain.is_address(a) and other.is_address(b)) for a, b in words)


def difference(plain: Outcome, other: Outcome, checks_output: bool = True) -> str:
    """What the other run does, in words, or nothing if it does what the plain one does."""
    if other.fault:
        where = f" at {other.fault.location}" if other.fault.location else ""
        is_deadlock = other.fault.kind == "deadlock"
        return "deadlocks" if is_deadlock else f"faults{where}: {other.fault.message}"
    if other.status is None:
        return f"is still running after {other.instructions:,} instructions"
    if other.status != plain.status:
        return f"exits with status {other.status}, and not {plain.status}"
    if not checks_output or other.output == plain.output:
        return ""
    for expected, found in zip_longest(plain.output.split(b"\n"), other.output.split(b"\n")):
        if expected is None or found is None or not _are_alike(plain, expected, other, found):
            return f"prints {_quoted(found)} where the plain run prints {_quoted(expected)}"
    return ""
