"""The processor runs the current context to the end of its turn, in either of two tiers.

Native code runs what it can, and the interpreter runs the rest: single steps, rare instructions,
and functions that have not been compiled. Both tiers work on the same frames, so either can take
over from the other, and the choice never shows in a run.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from time import perf_counter

from carat_sim.config import Setting
from carat_sim.machine import profile
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.tiering import tiering_of

ENGINE = Setting(
    "machine.engine",
    "auto",
    "what runs the program: quick drafts that are optimised when hot, or just one tier",
    choices=("auto", "interpreter", "native"),
)
# No one steps through the shared library, so it is native under any engine. Tests can change that.
INTERPRETS_LIBRARY = False
_ALWAYS_FIRES = 0, 0, 1  # a Watch whose mask leaves nothing that could match its bits


class Processor:
    def __init__(self, machine: Machine, contexts: Mapping[int, Context], engine: str) -> None:
        self._machine = machine
        self._contexts = contexts
        self._engine = engine

    def run(self, stepping: bool, deadline: float = math.inf) -> None:
        """Stop at `turn_end`, a trap or the host's `deadline`, or when a stack needs the kernel.

        Native code may go on with other threads of the same process meanwhile.
        """
        machine, cpu = self._machine, self._machine.cpu
        counts = cpu.counts
        may_compile = not stepping and self._engine != "interpreter"
        context = self._contexts[cpu.context.thread]
        if cpu.profile and (own := context.own_top):  # for what the kernel has just done
            profile.charge(machine, own.routine, own.pc)
        while counts.instructions < cpu.turn_end:
            is_native = may_compile or (context.is_in_library and not INTERPRETS_LIBRARY)
            stop = self._try_native() if is_native else c.EXIT_INTERPRET
            context = self._contexts[cpu.context.thread]
            if stop == c.EXIT_RETURN:
                interpreter.finish_return(machine, context)
            elif stop == c.EXIT_LAND:
                interpreter.land(machine, context)
            elif stop not in (c.EXIT_PAUSE, c.EXIT_SAMPLED):
                self._interpret(context)
            if context.is_in_library and stop != c.EXIT_PAUSE:
                continue  # to the kernel, a call of the shared library is one instruction
            if stop in (c.EXIT_PAUSE, c.EXIT_SAMPLED):
                return
            top = context.raw.top
            if not top or top.sp <= context.raw.stack.floor or perf_counter() > deadline:
                return

    def _interpret(self, context: Context) -> None:
        cpu = self._machine.cpu
        end_of_call = cpu.counts.instructions + 1 if context.is_in_library else 0
        interpreter.step(self._machine, context)
        cpu.turn_end = max(cpu.turn_end, end_of_call)  # the kernel may have cut the turn short

    def _try_native(self) -> int:
        """Run native code, compiling as it goes if that pays, and say why it has stopped."""
        cpu = self._machine.cpu
        while True:
            context = self._contexts[cpu.context.thread]
            stop = self._dispatch(context)
            if stop not in (c.EXIT_SAMPLED, c.EXIT_NO_ENTRY):
                return stop
            code, number = context.code, cpu.context.top.routine
            tiering = tiering_of(code.part(number))
            if stop == c.EXIT_SAMPLED:
                if code.table[number].is_draft:
                    tiering.sampled(number)
                return stop
            optimises_at_once = self._engine == "native" and code.part(number) is code
            if not tiering.warm(number, optimises_at_once):
                return stop

    def _dispatch(self, context: Context) -> int:
        code = context.code
        if context.raw.top.routine not in code.compiled:
            return int(c.EXIT_NO_ENTRY)
        if code.wiring.has_probes:
            arm_probes(self._machine, code)
        try:
            return int(self._machine.call(c.dispatch))
        finally:
            if self._machine.cpu.holds_output:
                context.library.deliver_output()


def arm_probes(machine: Machine, code: Code) -> None:
    """Tell native code which sites, and which words, a debugger wants to hear of."""
    listener, cpu = machine.probes.listener, machine.cpu
    if code.armed_for != (wish := listener and listener.wish):
        code.armed_for = wish
        for number, routine in code.routines.items():
            if routine.in_library:
                continue
            depths = [listener.deepest(site) if listener else 0 for site in routine.sites]
            code.table[number].probes[0 : len(depths)] = depths
    watched = listener.watched() if listener else []
    if len(watched) > c.MOST_WATCHES:
        watched = [None]
    cpu.watch_count = len(watched)
    for index, place in enumerate(watched):
        if place:
            at, size = place
            bits = int.from_bytes(machine.memory.data[at : at + size], "little")
            cpu.watches[index] = at, (1 << 8 * size) - 1, bits
        else:
            cpu.watches[index] = _ALWAYS_FIRES
