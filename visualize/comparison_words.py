"""What a comparison found, in sentences, and what its terms mean."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from carat_sim.experiments.compare import CAUSES, Row, bugs_in, is_clean
from carat_sim.hardware.backend import ACCELERATOR
from carat_sim.reports.text import printable
from carat_sim.schemes.registry import BACKENDS
from visualize import pages

Comparison = dict[str, Any]

# The causes that are drawn, in order. The first alone can be negative.
_DRAWN = ("own_work", *(each for each in CAUSES if each not in ("own_work", "devices")))
COLOURS = dict(zip(_DRAWN, (pages.COLOURS[6], *pages.COLOURS[:6], *pages.COLOURS[7:]), strict=True))
CAUSE_NAMES = {"cache_misses": "table misses"}
_VERDICTS = {"stopped it": "Stopped it there", "crashed later": "Let it crash later"}
_COSTS = {
    "region_probes": "reading the region list",
    "search_steps": "searching the region list",
    "guard_compares": "guards' comparisons",
    "mpx_checks": "bounds checks",
    "walk_refs": "table walks",
    "update_refs": "table updates",
    "tlb_lookups": "TLB look-ups",
    "tlb2_lookups": "misses in the first TLB",
    "pwc_lookups": "page walks",
    "plb_lookups": "PLB look-ups",
    "avc_waits": "waiting for the AVC",
    "bitmap_lookups": "bitmap look-ups",
    "table_misses": "cache misses in its tables",
    "world_stops": "stopping the world",
    "tracking": "tracking pointers",
    "pkru_writes": "switching keys",
    "pkey_calls": "system calls for keys",
}
_MEANINGS = {
    "coarse": "Permissions are given for whole pages.",
    "allocation": "Each heap block is a region of its own.",
    "fine": "Each heap block is a segment of its own.",
    "mpx": "A guard is one instruction, against one of four bounds registers.",
    "split": "A stack is a chain of blocks, and each call checks for room.",
    "4K": "Every page is 4 KB.",
    "2M": "A heap range gets a 2 MB page where one fits.",
    "1G": "A heap range gets a 1 GB page where one fits.",
    "minisst": "A multi-level table, whose entries each describe up to four segments.",
    "vector": "A multi-level table, with two bits for each word.",
    "sst": "One sorted table of segments.",
    "pe": "Permission entries: one entry vouches for a large identity-mapped range.",
    "pe-preload": "The same, and a read starts before it is validated.",
    "bitmap": "Two bits for each page, in one flat table with a cache of its own.",
    "capability": "A pointer into another domain is checked against a table when it is used.",
    "mpk": "Each domain has a key, which a thread opens and closes.",
    "tlb": "The first translation lookaside buffer: a cache of page-table entries.",
    "tlb2": "The second, larger TLB. Its rate is of the first one's misses.",
    "pwc": "The page-walk cache, for the upper levels of the page table.",
    "sidecar": "A register's own copy of the segment that it last pointed into.",
    "plb": "The protection lookaside buffer: a cache of permission entries.",
    "avc": "The access validation cache, for the table of permission entries.",
    "io": "The accelerator's own, as in io-tlb.",
    "own work": "The program's own cycles, beyond the ideal machine's. A scheme may save it some.",
    "protection": "Checks, look-ups, and references to tables.",
    "tracking": "Recording each allocation and stored pointer, so that memory can move.",
    "page faults": "The kernel giving a page a frame at its first use.",
    "moves": "Stopping, patching or remapping, and copying.",
    "swap": "Writing memory out, and reading it back.",
    "table misses": "Table references that go past the first data cache.",
    "split stacks": "Checking for room at each call, and chaining blocks.",
    "forks": "Copying a process, at once or page by page.",
}
_ALWAYS = {
    "ideal machine": "One with no protection: only the program's instructions and its own misses.",
    "overhead": "Modelled cycles beyond the ideal machine's, as a share of those. All runs of a "
    "program have the same baseline.",
    "extra references": "References to a scheme's tables, as a share of the program's own.",
    "table bytes": "All of a scheme's metadata at its peak, with any tracking that it needs.",
    "energy": "Modelled energy for look-ups and table references.",
}


def cycles(row: Row) -> int:
    return int(row["stats"]["cycles"]["total"])


def share(row: Row, cause: str) -> float:
    return float(row["modelled_overhead"].get(cause, 0))


def overhead(row: Row) -> float:
    return float(sum(row["modelled_overhead"].values()))


def cause_name(cause: str) -> str:
    return CAUSE_NAMES.get(cause, cause.replace("_", " "))


def cache_name(cache: str) -> str:
    return cache.replace(ACCELERATOR, "io-")


def by_program(comparison: Comparison) -> dict[str, list[Row]]:
    programs: dict[str, list[Row]] = {}
    for row in comparison["runs"]:
        programs.setdefault(row["program"], []).append(row)
    return programs


def ranked(rows: Iterable[Row]) -> list[Row]:
    """Those that finished, from the cheapest."""
    return sorted((row for row in rows if row["finished"]), key=cycles)


def _largest_cost(row: Row) -> str:
    stats = row["stats"]
    others = (each for each in COLOURS if each not in ("own_work", "protection", "cache_misses"))
    costs = {each: stats["cycles"][each] for each in others if share(row, each)}
    costs |= stats["protection_cycles"]
    if not costs:
        return "nothing"
    name = max(costs, key=costs.__getitem__)
    words = _COSTS.get(name.removeprefix(ACCELERATOR), name.replace("_", " "))
    return f"{words} ({costs[name]:,} cycles)"


def headline(comparison: Comparison, rows: list[Row]) -> list[str]:
    """A scheme that misses a bug is not thereby the cheapest."""
    if not (bugs := bugs_in(_findings(comparison, rows))):
        return _cheapest(rows)
    first = bugs[0]
    more = f" The checker finds {len(bugs) - 1} more after it." if bugs[1:] else ""
    where = f" at {first['file']}:{first['line']}" if first["line"] else ""
    return [printable(f"The program has a bug{where}, {first['kind']}: {first['message']}.{more}")]


def _findings(comparison: Comparison, rows: list[Row]) -> list[Row]:
    return list(comparison["findings"].get(rows[0]["program"], ()))


def ending(row: Row) -> str:
    """Of a run that did not finish."""
    fault = row.get("fault")
    reason = row["error"] or (fault["message"] if fault else f"its status was {row['exit_status']}")
    return f"{_VERDICTS.get(row['verdict'], 'Did not finish')}: {reason}"


def _cheapest(rows: list[Row]) -> list[str]:
    protected = [row for row in ranked(rows) if row["backend"] != "none"]
    if not protected:
        return []
    best, worst = protected[0], protected[-1]
    side = "over" if overhead(best) >= 0 else "under"
    line = (
        f"The cheapest protection is {best['variant']}, at {cycles(best):,} cycles, "
        f"{abs(overhead(best)):.1%} {side} the ideal machine: its largest cost is "
        f"{_largest_cost(best)}"
    )
    if f"{overhead(worst):.1%}" != f"{overhead(best):.1%}":
        line += f", where the dearest, {worst['variant']}, pays most for {_largest_cost(worst)}"
    return [printable(f"{line}.")]


def outcomes(comparison: Comparison, rows: list[Row]) -> list[str]:
    """Whether one program's runs agree, and which of them caught a bug."""
    clean = [row["variant"] for row in rows if is_clean(row)]
    caught: dict[str, list[str]] = {}
    for row in rows:
        if fault := row.get("fault"):
            place = f" at {fault['file']}:{fault['line']}" if fault["line"] else ""
            stop = f"Stopped by a {fault['kind']} fault{place}"
            if verdict := _VERDICTS.get(row["verdict"]):
                stop = f"{verdict}, with a {fault['kind']} fault{place}"
            caught.setdefault(stop, []).append(row["variant"])
    lines = [
        f"{where}: {', '.join(names)}." for where, names in sorted(caught.items(), reverse=True)
    ]
    has_bug = any(row["verdict"] for row in rows)
    if clean and (caught or has_bug):
        lines.append(f"Noticed nothing: {', '.join(clean)}.")
    named = {*comparison["differing"]}
    differing = [each for each in clean if {each, f"{rows[0]['program']} under {each}"} & named]
    if differing:
        lines.append(f"The output DIFFERS under: {', '.join(differing)}.")
    elif len(clean) > 1 and not caught and not has_bug:
        lines.append(f"All {len(clean)} runs print the same.")
    if leaks := [
        str(each["line"]) for each in _findings(comparison, rows) if each["kind"] == "leak"
    ]:
        lines.append(f"The program leaks blocks that it allocates at line {', '.join(leaks[:5])}.")
    lines += (f"{row['variant']} could not run: {row['error']}" for row in rows if row["error"])
    return [printable(line) for line in lines]


def omissions(comparison: Comparison) -> str:
    left_out = "overlap between instructions, prefetching, instruction fetch and most kernel code"
    if any(not row["error"] and row["stats"]["caches"] for row in comparison["runs"]):
        return f"The model leaves out {left_out}."
    return f"The model leaves out the data caches (--set cache.model=on adds them), {left_out}."


def terms(comparison: Comparison) -> dict[str, str]:
    """Those that its labels use."""
    used: list[str] = []
    for row in comparison["runs"]:
        used += row["scheme"].split()
        used += (word for each in row.get("miss_rates", ()) for word in cache_name(each).split("-"))
        used += (cause_name(k) for k, part in row.get("modelled_overhead", {}).items() if part)
    known = {name: f"{each.summary}." for name, each in BACKENDS.items()} | _MEANINGS
    return _ALWAYS | {word: known[word] for word in known if word in used}
