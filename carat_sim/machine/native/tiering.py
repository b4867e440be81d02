"""When a function is compiled, how well, and by whom. No choice here shows in a run.

    first call -> a draft -> sampled often -> optimised
                          -> often stopped between its entries -> a stepwise version too

Each version is taken from the cache if it is there.
"""

from __future__ import annotations

from collections import Counter
from time import perf_counter

from carat_sim.machine.code import Code
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import objects
from carat_sim.machine.native.background import Request, Workers
from carat_sim.machine.native.links import links_of
from carat_sim.machine.native.objects import Version

# A draft costs little more than the decoding that interpreting needs, and is kept for later runs.
LONGEST_DRAFTED_AT_ONCE = 10_000
# The interpreted instructions that earn any other draft, or a stepwise version: so many for any
# function, and so many for each of its own.
COMPILING_COST, COST_PER_INSTRUCTION = 400, 4
# How many times its own length a draft runs: before it is sure to be optimised, since what has run
# so long usually runs on; and before it has lost as much time as optimising it takes.
_HOT, _OVERDUE = 20_000, 300_000
# What pays for starting workers: seconds of drafting, instructions in drafts, or one long function.
_MUCH_DRAFTING, _MUCH_IN_DRAFTS, _LONG_FUNCTION = 0.2, 200_000_000, 200


class Tiering:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._workers = Workers(code)
        self._heat: Counter[int] = Counter()  # by function: the instructions interpreted
        self._in_draft: Counter[int] = Counter()  # and those run in its draft, judged by samples
        self._drafting_seconds = 0.0

    def warm(self, number: int, optimises_at_once: bool) -> bool:
        """An instruction is about to be interpreted. Returns whether that has led to new code."""
        code = self._code
        self._heat[number] += 1
        has_code = number in code.compiled
        if optimises_at_once and not has_code:
            objects.compile_routine(code, number, Version.OPTIMISED)
        elif self._heat[number] > 1 or not objects.load_best(code, number):
            if self._heat[number] <= self._price(number):
                return False
            self._draft(number, Version.STEPWISE if has_code else Version.DRAFT)
        self._heat[number] = 0
        return True

    def _price(self, number: int) -> int:
        length = len(self._code.routine(number).steps)
        if number not in self._code.compiled and length <= LONGEST_DRAFTED_AT_ONCE:
            return 0
        return COMPILING_COST + COST_PER_INSTRUCTION * length

    def _draft(self, number: int, version: Version) -> None:
        """What it calls may be next. Workers begin at the last of those, and we at the first."""
        code = self._code
        bodies = code.program.module.bodies
        callees = [code.numbers[each] for each in links_of(code, number).symbols if each in bodies]
        uncompiled = (each for each in callees if each != number and each not in code.compiled)
        self._workers.ask([Request(each, Version.DRAFT.value) for each in uncompiled])
        if self._drafting_seconds > _MUCH_DRAFTING:
            self._workers.start()
        started = perf_counter()
        objects.compile_routine(code, number, version)
        self._drafting_seconds += perf_counter() - started

    def sampled(self, number: int) -> None:
        """A function has been found running in its draft."""
        code, workers = self._code, self._workers
        if objects.load_cached(code, number, Version.OPTIMISED):
            return
        self._in_draft[number] += c.SAMPLE_PERIOD
        length = objects.length_of_draft(code, number)
        runs = (self._in_draft[number] - c.SAMPLE_PERIOD) // length  # one sample may be chance
        if self._in_draft.total() > _MUCH_IN_DRAFTS or (runs > _HOT and length > _LONG_FUNCTION):
            workers.start()
        if runs > (_OVERDUE if workers.are_running else _HOT):
            objects.compile_routine(code, number, Version.OPTIMISED)
        else:
            workers.ask([Request(number, Version.OPTIMISED.value, is_owed=runs > _HOT)])


def tiering_of(code: Code) -> Tiering:
    if not isinstance(code.tiering, Tiering):
        code.tiering = Tiering(code)
    return code.tiering
