"""Each guard's fate, and the program's row of the paper's Table 1."""

from __future__ import annotations

from collections import Counter

from carat_sim.compiler.guards import Fate, Guard
from carat_sim.compiler.pipeline import Pipeline
from carat_sim.ir.debug import Location
from carat_sim.ir.model import Constant
from carat_sim.kernel.naming import users_place
from carat_sim.reports.text import printable


def _what(guard: Guard) -> str:
    if guard.kind == "call":
        return f"call {guard.instruction.callee or 'through a pointer'}"
    return (
        f"{guard.kind} {guard.size.bits}"
        if isinstance(guard.size, Constant)
        else f"{guard.kind} range"
    )


def _columns(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def explain(pipeline: Pipeline) -> str:
    program = pipeline.program
    rows: list[tuple[str, ...]] = [("where", "guard", "fate", "reason")]
    for name in program.own_functions():
        made = pipeline.function(name)
        for guard in made.guards:
            places = program.module.debug.locations(guard.instruction.location)
            places += program.module.debug.locations(made.function.location)
            place = users_place(places) or Location(name)
            rows.append((str(place), _what(guard), guard.fate.value, guard.reason))
    fates = Counter(guard.fate for guard in pipeline.guards())
    total = fates.total()
    shares = [total - fates[Fate.REMOVED], *(fates[fate] for fate in Fate)]
    table = [
        ("program", "guards", "remaining", *(fate.value for fate in Fate)),
        (program.name, str(total), *(f"{count / (total or 1):.3f}" for count in shares)),
    ]
    return printable("\n".join([*_columns(rows), "", *_columns(table)]))
