"""When a function is compiled, how well, and by whom. No choice here shows in a run.

    first call -> a draft -> sampled often -> optimised
                          -> often stopped between its entries -> a stepwise version too

Each version is taken from the cache if it is there.
"""

from __future__ import annotations

from collections import Counter
from time import perf_counter, process_time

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
# A draft is hot once it has run so many times its own length. What has run so long usually runs on.
_HOT = 20_000
# What pays for starting workers: seconds of drafting, instructions in drafts, seconds to optimise.
_MUCH_DRAFTING, _MUCH_IN_DRAFTS, _MUCH_OPTIMISING = 0.1, 200_000_000, 0.3


def _seconds_to_optimise(length: int) -> float:
    """Roughly. Some of LLVM's passes take more than linear time."""
    return length * (1 + length / 4000) / 1000


class Tiering:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._workers = Workers(code)
        self._heat: Counter[int] = Counter()  # by function: the instructions interpreted
        self._in_draft: Counter[int] = Counter()  # and those run in its draft, judged by samples
        self._drafting_seconds = 0.0
        self._hot: set[int] = set()  # the functions that this run will see optimised
        self._paid_until = process_time()  # for those, by the time that the run has taken

    def warm(self, number: int, optimises_at_once: bool) -> bool:
        """An instruction is about to be interpreted. Returns whether that has led to new code."""
        code = self._code
        self._heat[number] += 1
        has_code = number in code.compiled
        if optimises_at_once and not has_code and not self._price(number):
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
        self._workers.ask([Request(each - code.first, Version.DRAFT.value) for each in uncompiled])
        if self._drafting_seconds > _MUCH_DRAFTING and not code.is_library:
            self._workers.start()
        started = perf_counter()
        objects.compile_routine(code, number, version)
        self._drafting_seconds += perf_counter() - started

    def sampled(self, number: int) -> None:
        """A function has been found running in its draft.

        A hot one is sure to be optimised, unless that would more than double the run's time. Any
        other is, if a core is free before the run ends.
        """
        code, workers = self._code, self._workers
        if objects.load_cached(code, number, Version.OPTIMISED):
            return
        length = objects.length_of_draft(code, number)
        cost = _seconds_to_optimise(length)
        is_hot = self._in_draft[number] > _HOT * length  # without this sample, which may be chance
        self._in_draft[number] += c.SAMPLE_PERIOD
        is_paid = code.is_library or self._paid_until + cost < process_time()  # once, for all runs
        if is_hot and is_paid and number not in self._hot:
            self._hot.add(number)
            self._paid_until += cost
        is_due = number in self._hot
        if self._in_draft.total() > _MUCH_IN_DRAFTS or (is_due and cost > _MUCH_OPTIMISING):
            workers.start()
        if is_due and not workers.are_running:
            objects.compile_routine(code, number, Version.OPTIMISED)
        else:
            workers.ask([Request(number - code.first, Version.OPTIMISED.value, is_owed=is_due)])


def tiering_of(code: Code) -> Tiering:
    if not isinstance(code.tiering, Tiering):
        code.tiering = Tiering(code)
    return code.tiering
