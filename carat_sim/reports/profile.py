"""Where the cost of a run went, by function and line.

Executions, misses and the kernel's work are counted at the instruction that causes them. What each
access adds alike, such as a TLB look-up, is shared out by accesses. Each total is the statistic's.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from carat_sim.compiler.guards import is_real_call
from carat_sim.hardware.backend import ACCELERATOR, is_size
from carat_sim.ir.demangle import demangle
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Image
from carat_sim.machine.mechanisms import c
from carat_sim.machine.routine import Routine
from carat_sim.reports.timing import MOVE_PARTS

Key = TypeVar("Key")


class Function(NamedTuple):
    name: str
    file: str
    line: int


class Line(NamedTuple):
    function: Function
    file: str  # another than its function's, if it was inlined
    line: int


_NOWHERE = Line(Function("(kernel)", "???", 0), "???", 0)
_KERNELS_WORK = {
    "page_faults": ("page_faults",),
    "moves": MOVE_PARTS,
    "swap": ("swap_cycles", "swap_bytes"),
    "forks": ("fork_cycles", "copy_faults"),
}


@dataclass(frozen=True)
class Profile:
    events: dict[str, dict[Line, int]]  # `instructions` comes first
    calls: dict[tuple[Line, Function], int]

    def by_line(self, event: str) -> Counter[tuple[str, int]]:
        """By file and line."""
        costs: Counter[tuple[str, int]] = Counter()
        for line, cost in self.events.get(event, {}).items():
            costs[line.file, line.line] += cost
        return costs


def share_out(total: int, weights: Mapping[Key, int]) -> Counter[Key]:
    """In proportion, and in whole numbers that add up to the total."""
    shares: Counter[Key] = Counter()
    whole = sum(weights.values())
    passed = 0
    given = 0
    for key, weight in weights.items():
        passed += weight
        shares[key] = total * passed // (whole or 1) - given
        given += shares[key]
    return +shares


def _function_of(code: Code, routine: Routine) -> Function:
    for place in code.program.module.debug.locations(routine.function.location)[:1]:
        return Function(demangle(routine.name), place.file or "???", place.line)
    return Function(demangle(routine.name), "???", 0)


def _line_of(code: Code, routine: Routine, pc: int) -> Line:
    function = _function_of(code, routine)
    own = code.program.module.debug.locations(routine.location(pc))
    place = routine.sites[pc].place or next(iter(own), None)
    if not place or not place.line:
        return Line(function, function.file, function.line)
    return Line(function, place.file, place.line)


class _Ledgers:
    """What was counted at each line, by name."""

    def __init__(self, kernel: Kernel) -> None:
        assert kernel.profiler
        self._cpu, self._columns = kernel.machine.cpu, kernel.profiler.columns
        self.counted: dict[str, Counter[Line]] = defaultdict(Counter)
        self.calls: Counter[tuple[Line, Function]] = Counter()
        if self._cpu.profile.last:
            c.profile_charge(self._cpu, self._cpu.profile.last)
        for image in kernel.loader.images.values():
            for routine, pc, row, side in self._rows(image):
                self._read(image.code, routine, pc, row, side)
        for name, charges in kernel.profiler.charges.items():
            for (image, number, pc), amount in charges.items():
                self.counted[name][_line_of(image.code, image.code.routine(number), pc)] += amount
        self.counted["cpu_accesses"] += self.counted["kernel page_faults"]  # each is made again

    def _rows(self, image: Image) -> Iterator[tuple[Routine, int, Any, str]]:
        size = c.profile_row_size(self._cpu)
        for number, routine in sorted(image.code.routines.items()):
            if routine.in_library:  # its work is charged to the program's call
                continue
            for on_accelerator, side in enumerate(("cpu_", ACCELERATOR)):
                ledger = image.raw.ledgers[2 * number + on_accelerator]
                for pc in range(len(routine.steps) if ledger else 0):
                    yield routine, pc, c.ffi.cast("Row *", ledger + pc * size), side

    def _read(self, code: Code, routine: Routine, pc: int, row: Any, side: str) -> None:
        gains = c.ffi.cast("u64 *", row + 1)
        times = row.executions
        step = routine.steps[pc]
        counts = {name: sum(gains[at] for at in each) for name, each in self._columns.items()}
        if not times and not any(counts.values()):
            return
        counts |= {name: times * each for name, each in step.cost._asdict().items()}
        counts["guards"] += counts["late_guards"]
        counts["accesses"] = counts["loads"] + counts["stores"] + counts["library_pieces"]
        counts["references"] = counts["loads"] + counts["stores"] + counts["library_words"]
        counts["proxied"] = times if step.spaces else 0
        counts["chained_loads"] = counts["loads"] if step.instruction in routine.chained else 0
        for name in ("instructions", "library_words", "accesses", "references", "chained_loads"):
            counts[side + name] = counts[name]
        line = _line_of(code, routine, pc)
        for name, count in counts.items():
            if count:
                self.counted[name][line] += count
        if is_real_call(step.instruction) and times:
            for callee, calls in _callees(code, step.instruction.callee, row):
                self.calls[line, _function_of(code, callee)] += calls

    def first_of(self, *names: str) -> Counter[Line]:
        """The first of these that anything was counted for."""
        found = (self.counted[name] for name in (*names, "instructions"))
        return next(filter(Counter.total, found), Counter({_NOWHERE: 1}))


def _callees(code: Code, name: str, row: Any) -> Iterator[tuple[Routine, int]]:
    if name in code.program.module.bodies:
        yield code.named(name), row.executions
    callee = row.callees
    while callee:
        yield code.routine(callee.routine), callee.calls
        callee = callee.next


def profile_of(kernel: Kernel, stats: dict[str, Any]) -> Profile:
    ledgers = _Ledgers(kernel)
    totals = {name: stats[name] for name in ("instructions", "loads", "stores", "library_words")}
    totals["guards"] = stats["guards"]["executed"]
    counts = {name: share_out(total, ledgers.first_of(name)) for name, total in totals.items()}

    counters = {}
    repeated = kernel.bus.repeats.counts()
    for name, total in (stats["protection"] | (stats["caches"] or {})).items():
        side = ACCELERATOR if name.startswith(ACCELERATOR) else "cpu_"
        checks = ledgers.first_of("guards", f"{side}accesses")
        if not is_size(name) and name != "table_refs":
            own = ledgers.counted[name] if ledgers.counted[name].total() else checks
            counters[name] = share_out(total - repeated[name], own)
            counters[name] += share_out(repeated[name], checks)

    references = (each for name, each in counters.items() if name.endswith(("_refs", "_probes")))
    weights = sum(references, Counter[Line]()) or ledgers.first_of("accesses")
    counters["table_refs"] = share_out(stats["protection"].get("table_refs", 0), weights)

    causes = _causes(ledgers, counters, stats["protection_cycles"])
    cycles = {
        f"cycles_{cause}": share_out(total, causes[cause] or ledgers.first_of())
        for cause, total in stats["cycles"].items()
        if cause != "total"
    }
    events = counts | {"cycles": sum(cycles.values(), Counter[Line]())} | cycles | counters
    kept = {n: dict(lines) for n, lines in events.items() if lines or n == "instructions"}
    return Profile(kept, dict(ledgers.calls))


def _causes(
    ledgers: _Ledgers, counters: dict[str, Counter[Line]], protection: dict[str, int]
) -> dict[str, Counter[Line]]:
    """For each part of the modelled cycles, the counts that it is in proportion to."""
    causes: dict[str, Counter[Line]] = defaultdict(Counter)
    causes["instructions"] = ledgers.first_of("cpu_instructions")
    causes["library"] = ledgers.first_of("cpu_library_words")
    causes["chained_loads"] = ledgers.first_of("cpu_chained_loads")
    causes["tracking"] = ledgers.first_of("tracking")
    causes["devices"] = ledgers.first_of("proxied", "library_words")
    causes["split_stacks"] = ledgers.first_of("calls")
    causes["accelerator"] = ledgers.first_of(f"{ACCELERATOR}references")
    for cause, names in _KERNELS_WORK.items():
        for name in names:
            causes[cause] += ledgers.counted[f"kernel {name}"]
    by_tables = ledgers.counted["l1_misses_by_tables"]
    causes["cache_misses"] = ledgers.counted["l1_misses"] - by_tables
    for name, total in protection.items():
        causes["protection"] += share_out(total, counters.get(name, by_tables))
    return causes
