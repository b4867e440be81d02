"""Finding the registers that point to what moves.

A move could look through the frames of every context. But where there are thousands of threads,
most are asleep, and their registers do not change. So those are looked at once, and then listed
under each allocation that they point to.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from carat_sim.machine.frames import Context
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.ranges import RangeMap
from carat_sim.runtime.escapes import EscapeMap, RegisterPatch

_PATIENCE = 4  # a context is idle once it has not run during this many moves


def _address(raw: Any) -> int:
    return int(c.ffi.cast("u64", raw))


class Registers:
    def __init__(self, machine: Machine, escapes: EscapeMap, space: Any) -> None:
        self._machine, self._escapes, self._space = machine, escapes, space
        self._have_run = RangeMap(machine.state, space.have_run)  # since the last move
        self._by_address: dict[int, Context] = {}
        self._serials: dict[Context, int] = {}
        self._made = 0
        self._active: dict[Context, int] = {}  # and the moves since each last ran
        self._idle: dict[Context, set[int]] = {}  # and the allocations that each points to
        self._idle_by_target: dict[int, set[Context]] = defaultdict(set)

    def add(self, context: Context) -> None:
        self._made += 1
        self._by_address[_address(context.raw)] = context
        self._serials[context], self._active[context] = self._made, 0

    def remove(self, context: Context) -> None:
        self._wake(context)
        del self._by_address[_address(context.raw)], self._serials[context], self._active[context]

    def find(self, start: int, end: int, delta: int) -> list[RegisterPatch]:
        """Those that point to the allocations that start in [start, end), oldest context first."""
        self._catch_up()
        contexts = set(self._active)
        if self._idle:
            for identity in self._machine.collect_words(c.table_list_between, start, end):
                contexts.update(self._idle_by_target.get(identity, ()))
        return [
            patch
            for context in sorted(contexts, key=self._serials.__getitem__)
            for patch in self._escapes.find_registers(context, start, end, delta)
        ]

    def _catch_up(self) -> None:
        self._space.notes_runs = True
        running = _address(self._machine.cpu.context)
        for address in (running, *(each for each, _, _ in self._have_run)):
            if context := self._by_address.get(address):
                self._wake(context)
        self._have_run.set(0, WORD, 0)
        for context, moves in list(self._active.items()):
            self._active[context] += 1
            # makecontext gives a context its first frame without running it.
            is_being_made = context.raw.stack.is_borrowed and not context.has_frames
            if moves >= _PATIENCE and not is_being_made:
                self._list_as_idle(context)

    def _list_as_idle(self, context: Context) -> None:
        del self._active[context]
        found = self._escapes.find_registers(context, 0, WORD, 0)
        self._idle[context] = {each.old.target for each in found}
        for identity in self._idle[context]:
            self._idle_by_target[identity].add(context)

    def _wake(self, context: Context) -> None:
        self._active[context] = 0
        for identity in self._idle.pop(context, ()):
            self._idle_by_target[identity].remove(context)
            if not self._idle_by_target[identity]:
                del self._idle_by_target[identity]
