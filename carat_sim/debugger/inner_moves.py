"""Stepping the moves that the kernel makes in the middle of something else.

Compaction, swap-in and stack growth begin their moves deep inside the kernel's own functions. So
the debugger runs the kernel as a coroutine, which stops at each such move and hands it over.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context

from greenlet import getcurrent, greenlet

from carat_sim.machine.machine import Machine


class KernelWork:
    def __init__(self, machine: Machine, work: Callable[[], object]) -> None:
        self._machine = machine
        self._coroutine = greenlet(work)
        self._coroutine.gr_context = copy_context()  # a plug-in may keep its state there
        self._instruction = machine.instructions()

    def go_on(self) -> object:
        """Returns the next move, not yet begun, or else the work's result."""
        self._coroutine.parent = debugger = getcurrent()

        def hand_over(move: object) -> None:
            # Once the instruction has been counted, no moment could name a stop within it.
            if self._machine.instructions() == self._instruction:
                debugger.switch(move)

        self._machine.probes.on_move = hand_over
        try:
            return self._coroutine.switch()
        finally:
            self._machine.probes.on_move = None

    def finish(self) -> object:
        """Without stopping again."""
        self._coroutine.parent = getcurrent()
        return self._coroutine.switch()

    def abandon(self) -> None:
        """The machine is left half way through, and must be restored."""
        self._coroutine.parent = getcurrent()
        self._coroutine.throw()
