"""What a comparison found, in sentences, and what its terms mean."""

from __future__ import annotations

import re
from collections import Counter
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
COLOURS = {"own_work": COLOURS["own_work"], "translation": "#44546a"} | COLOURS
CAUSE_NAMES = {"cache_misses": "table misses"}
_TRANSLATION = ("tlb_lookups", "tlb2_lookups", "pwc_lookups", "nested_tlb_lookups", "walk_refs")
_LONGEST_LIST = 400  # in characters
_NEGLIGIBLE = 0.0005  # as an overhead, it would be printed as 0.0%
_VERDICTS = {"stopped it": "Stopped it there", "crashed later": "Let it crash later"}
_FAULTS = {
    "steps": "the limit on steps",
    "abort": "an abort",
    "interrupt": "an interrupt",
    "unsupported": "something unsupported",
    "finding": "the checker",
    "deadlock": "a deadlock",
    "crash": "a loss of power",
    "memory": "a lack of memory",
    "free": "a bad free",
    "trap": "a trap",
    "division": "a division by zero",
}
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
    "fine-grained": "Each heap block is a segment of its own.",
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
    "nested_tlb": "The TLB for a hypervisor's table.",
    "sidecar": "A register's own copy of the segment that it last pointed into.",
    "plb": "The protection lookaside buffer: a cache of permission entries.",
    "avc": "The access validation cache, for the table of permission entries.",
    "io": "The accelerator's own, as in io-tlb.",
    "own work": "The program's own cycles, beyond the ideal machine's. A scheme may save it some.",
    "translation": "Turning virtual addresses into physical ones: TLB misses, walks, and upkeep.",
    "protection": "Checks, look-ups, and references to tables, where nothing is translated.",
    "tracking": "Recording each allocation and stored pointer, so that memory can move.",
    "page faults": "The kernel giving a page a frame: at its first touch, or after it was swapped.",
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
    """What a scheme that translates pays for its tables is called translation."""
    translates = row.get("translates", row["backend"] in ("paging", "dvm"))
    if cause == ("protection" if translates else "translation"):
        return 0.0
    return float(row["modelled_overhead"].get(cause.replace("translation", "protection"), 0))


def name_of(row: Row, field: str = "variant") -> str:
    """In a sentence, `mmp fine` would read as a verdict."""
    return printable(re.sub(r"^(mmp.*? fine)\b", r"\1-grained", row[field]))


def label_of(row: Row) -> str:
    return name_of(row) + " (no page had that size)" * bool(row.get("had_no_large_page"))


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


def _costs(row: Row) -> Counter[str]:
    """Its cycles beyond the ideal machine's, under the words for each."""
    stats, costs = row["stats"], Counter[str]()
    for name, amount in stats["protection_cycles"].items():
        name = name.removeprefix(ACCELERATOR)
        is_translation = share(row, "translation") and name in (*_TRANSLATION, "table_misses")
        words = _COSTS.get(name, name.replace("_", " "))
        costs["translation after TLB misses" if is_translation else words] += amount
    for cause in set(CAUSES) - {"own_work", "protection", "cache_misses", "devices"}:
        costs[_COSTS.get(cause, cause_name(cause))] += stats["cycles"].get(cause, 0)
    if not stats["swap"]["ins"]:
        costs["first-touch faults"] = costs.pop("page faults")
    costs["the program's own work"] = round(share(row, "own_work") * row.get("baseline_cycles", 0))
    return costs


def _what_separates(best: Row, worst: Row) -> str:
    """The fewest costs, and at most three, that make up most of the difference."""
    ours, theirs = _costs(best), _costs(worst)
    gaps = sorted(((theirs[each] - ours[each], each) for each in theirs), reverse=True)
    left, parts = sum(max(gap, 0) for gap, _ in gaps), []
    enough = left / 5
    for gap, words in gaps[:3]:
        if left > enough:
            parts.append(f"{gap:,} more {'cycle' if gap == 1 else 'cycles'} for {words}")
            left -= gap
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def headline(comparison: Comparison, rows: list[Row]) -> list[str]:
    """A scheme that misses a bug is not thereby the cheapest."""
    if not (bugs := bugs_in(_findings(comparison, rows))):
        return _cheapest(rows)
    first = bugs[0]
    more = f" The checker finds {len(bugs) - 1} more after it." if bugs[1:] else ""
    where = f" at {first['file']}:{first['line']}" if first["line"] else ""
    return [printable(f"The program has a bug{where}, {first['kind']}: {first['message']}.{more}")]


def _findings(comparison: Comparison, rows: list[Row]) -> list[Row]:
    return list(comparison.get("findings", {}).get(rows[0]["program"], ()))


def ending(row: Row) -> str:
    """Of a run that did not finish."""
    fault = row.get("fault")
    reason = row["error"] or (fault["message"] if fault else f"its status was {row['exit_status']}")
    return f"{_VERDICTS.get(row.get('verdict', ''), 'Did not finish')}: {reason}"


def _cheapest(rows: list[Row]) -> list[str]:
    """A row for a page size that no page had is only the plain one again."""
    protected = [row for row in ranked(rows) if row["backend"] != "none"]
    protected = [row for row in protected if not row.get("had_no_large_page")] or protected
    if not protected:
        return []
    best, worst = protected[0], protected[-1]
    side = "over" if overhead(best) >= 0 else "under"
    line = (
        f"The cheapest protection is {name_of(best)}, at {cycles(best):,} cycles, "
        f"{abs(overhead(best)):,.1%} {side} the ideal machine."
    )
    if overhead(worst) - overhead(best) >= _NEGLIGIBLE:
        line += (
            f" The dearest, {name_of(worst)}, is {overhead(worst):,.1%} over: "
            f"it pays {_what_separates(best, worst)}."
        )
    elif len(protected) > 1:
        line += " Nothing separates the others from it."
    elif overhead(best) >= _NEGLIGIBLE:
        line += f" It pays most for {_costs(best).most_common(1)[0][0]}."
    return [printable(line)]


def baseline(rows: list[Row]) -> list[str]:
    """With no data caches it is always about one."""
    cached = [row for row in ranked(rows) if row["stats"]["caches"] and "baseline_cycles" in row]
    rates = (row["baseline_cycles"] / max(row["stats"]["instructions"], 1) for row in cached[:1])
    return [f"The ideal machine takes {rate:.2f} cycles for each instruction." for rate in rates]


def _listed(names: list[str]) -> str:
    """A sweep has too many runs for a sentence. The table has them all."""
    text = ", ".join(names)
    return text if len(text) <= _LONGEST_LIST else f"{names[0]}, and {len(names) - 1} more"


def outcomes(comparison: Comparison, rows: list[Row]) -> list[str]:
    """Whether one program's runs agree, and which of them caught a bug."""
    clean = {row["variant"]: name_of(row) for row in rows if is_clean(row)}
    caught: dict[str, list[str]] = {}
    for row in rows:
        if fault := row.get("fault"):
            place = f" at {fault['file']}:{fault['line']}" if fault["line"] else ""
            what = _FAULTS.get(fault["kind"], f"a {fault['kind']} fault")
            stop = f"Stopped by {what}{place}"
            if verdict := _VERDICTS.get(row.get("verdict", "")):
                stop = f"{verdict}, with {what}{place}"
            caught.setdefault(stop, []).append(name_of(row))
    lines = [f"{where}: {_listed(names)}." for where, names in sorted(caught.items(), reverse=True)]
    has_bug = any(row.get("verdict") for row in rows)
    if clean and (caught or has_bug):
        lines.append(
            f"{'Noticed nothing' if has_bug else 'Finished'}: {_listed([*clean.values()])}."
        )
    named = {*comparison["differing"]}
    differing = [
        clean[each] for each in clean if {each, f"{rows[0]['program']} under {each}"} & named
    ]
    if differing:
        lines.append(f"The output DIFFERS under: {', '.join(differing)}.")
    elif len(clean) > 1 and not caught and not has_bug:
        lines.append(f"All {len(clean)} runs print the same.")
    if leaks := [
        str(each["line"]) for each in _findings(comparison, rows) if each["kind"] == "leak"
    ]:
        lines.append(f"The program leaks blocks that it allocates at line {', '.join(leaks[:5])}.")
    lines += (f"{name_of(row)} could not run: {row['error']}" for row in rows if row["error"])
    return [printable(line) for line in lines] + baseline(rows)


def omissions(comparison: Comparison) -> str:
    left_out = "overlap between instructions, instruction fetch and most kernel code"
    if any(not row["error"] and row["stats"]["caches"] for row in comparison["runs"]):
        return f"The model leaves out {left_out}."
    return f"The model leaves out the data caches (--set cache.model=on adds them), {left_out}."


def terms(comparison: Comparison) -> dict[str, str]:
    """Those that its labels use."""
    used: list[str] = []
    for row in comparison["runs"]:
        used += name_of(row, "scheme").split()
        used += (word for each in row.get("miss_rates", ()) for word in cache_name(each).split("-"))
        used += (cause_name(each) for each in COLOURS if not row["error"] and share(row, each))
    known = {name: f"{each.summary}." for name, each in BACKENDS.items()} | _MEANINGS
    return _ALWAYS | {word: known[word] for word in known if word in used}
