"""The statistics of one phase of a run, such as what comes after a warm-up."""

from __future__ import annotations

from typing import Any

from carat_sim.hardware.backend import is_size
from carat_sim.reports.statistics import ideal_cycles_per_instruction

Stats = dict[str, Any]
# What says how things stand, or what they were at their peak, and does not add up over time.
_LEVELS = {
    "format", "seed", "exit_status", "fault", "peak", "peak_escapes", "size", "is_charged",
    "escapes_per_allocation", "injected", "untouched", "hoisted", "merged", "removed",
}  # fmt: skip


def note_start(phases: dict[str, list[Stats]], name: str, now: Any) -> None:
    """A phase lasts from its first start until another begins. `now` gives the statistics."""
    ending = [each for known, each in phases.items() if known != name and len(each) == 1]
    if ending or name not in phases:
        stats = now()
        for each in ending:
            each.append(stats)
        phases.setdefault(name, [stats])


def between(before: Stats, after: Stats) -> Stats:
    stats = _less(after, before)
    stats["tracking"]["bytes"] = after["tracking"]["bytes"]
    stats["protection"] |= {k: v for k, v in after["protection"].items() if is_size(k)}
    instructions = stats["instructions"]
    stats["ideal_cycles_per_instruction"] = ideal_cycles_per_instruction(
        stats["cycles"], instructions
    )
    counts = (
        stats["allocations"]["total"],
        stats["paging"]["pages_allocated"],
        stats["moves"]["done"],
    )
    rates = stats["rates_per_million_instructions"]
    for name, count in zip(rates, counts, strict=True):
        rates[name] = round(count * 1e6 / max(instructions, 1), 3)
    return stats


def _less(after: Stats, before: Stats) -> Stats:
    found = dict(after)
    for key, value in after.items():
        if isinstance(value, dict) and key not in _LEVELS:
            found[key] = _less(value, before.get(key) or {})
        elif isinstance(value, int) and key not in _LEVELS:
            found[key] = value - before.get(key, 0)
    return found
