"""What a CPU's TLB misses cost, as the CARAT and DVM papers each measure it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from carat_sim.experiments.claims import (
    NUMBER,
    PERCENT,
    Claim,
    Control,
    Experiment,
    Findings,
    Trend,
    about,
)
from carat_sim.experiments.measures import Results, count, mean, overhead, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine

_EAGER = {"cache.model": "on", "paging.mapping": "eager"}
_MACHINES = {
    "4K": machine("paging", _EAGER),
    "2M": machine("paging", _EAGER | {"paging.page": "2M"}),
    "DVM": machine("dvm", {"cache.model": "on", "dvm.variant": "pe-preload"}),
}
_FEW_WALKS = 0.01  # in 1,000 instructions: no more than first uses
_WALKING = ("pwc_lookups", "walk_refs", "avc_waits", "squashes", "table_misses")


def _under(*names: str) -> Callable[[Scale], dict[Key, Trial]]:
    variants = {name: _MACHINES[name] for name in names}
    return lambda scale: each_under_each(scale.programs(is_large=True), variants)


def _misses(stats: Stats) -> float:
    return 1000 * ratio(count(stats, "tlb_misses"), stats["instructions"])


def _walks(stats: Stats) -> float:
    return 1000 * ratio(count(stats, "tlb2_misses"), stats["instructions"])


def _walk_cycles(stats: Stats) -> float:
    cycles = sum(stats["protection_cycles"].get(each, 0) for each in _WALKING)
    return ratio(cycles, count(stats, "tlb2_misses"))


def _paging(results: Results) -> Findings:
    def claim(
        text: str,
        published: float,
        summary: Callable[[Iterable[float]], float],
        measure: Callable[[Stats], float],
    ) -> Claim:
        small, large = (summary(map(measure, results.kernels(each))) for each in ("4K", "2M"))
        cause = "Every page here is 4 KB, where Linux gives much of a large heap 2 MB pages."
        controls = [Control(cause, "with 2 MB pages", large)] if measure is _walks else []
        is_exact = measure is not _walk_cycles
        return Claim(text, about(published, form=NUMBER), small, is_exact, controls=controls)

    measures = {"TLB misses": _misses, "page walks": _walks, "cycles a walk*": _walk_cycles}
    rows = {
        name: [measure(results[name, "4K"]["kernel"]) for measure in measures.values()]
        for name in results.programs
    }
    claims = [
        claim("First-level TLB misses in 1,000 instructions, at worst", 116, max, _misses),
        claim("Page walks in 1,000 instructions, on average", 1, mean, _walks),
        claim("Page walks in 1,000 instructions, at worst", 6, max, _walks),
        claim("Cycles for a page walk, on average", 47, mean, _walk_cycles),
        claim("Cycles for a page walk, at worst", 108, max, _walk_cycles),
    ]
    return Findings(
        dict.fromkeys(measures, NUMBER),
        rows,
        ["TLB misses", "page walks"],
        "in 1,000 instructions",
        claims,
    )


def _dvm(results: Results) -> Findings:
    time = {name: mean(map(overhead, results.kernels(name))) for name in _MACHINES}
    is_out_of_reach = any(_walks(each) > _FEW_WALKS for each in results.kernels("2M"))
    unhidden = Control(
        "A real core overlaps cache misses, where here each one adds to the ideal machine's time.",
        "against instructions alone",
        mean(
            ratio(s["cycles"]["protection"], s["cycles"]["instructions"])
            for s in results.kernels("4K")
        ),
    )
    claims = [
        Claim(
            "Overhead with 4 KB pages",
            about(0.29),
            time["4K"],
            False,
            Trend("Is it over 5%?", time["4K"] > 0.05),
            [unhidden],
        ),
        Claim(
            "Overhead with 2 MB pages",
            about(0.13),
            time["2M"] if is_out_of_reach else None,
            False,
            why_untested="With 2 MB pages, the TLBs reach all of each heap.",
        ),
        Claim(
            "Overhead with DVM",
            about(0.05),
            time["DVM"],
            False,
            Trend("Is it below 4 KB pages'?", time["DVM"] < time["4K"]),
        ),
    ]
    rows = {
        name: [overhead(results[name, each]["kernel"]) for each in _MACHINES]
        for name in results.programs
    }
    columns = [f"{each}*" for each in _MACHINES]
    return Findings(dict.fromkeys(columns, PERCENT), rows, columns, "overhead", claims)


_METHOD = (
    "The TLBs have 64 and 512 entries, and the data caches are on. Heaps are of 60 to 330 MB, or "
    "a sixteenth of that if quick. Only a program's kernel is measured."
)
EXPERIMENTS = (
    Experiment("carat-paging", "CARAT, Figure 2", _METHOD, _under("4K", "2M"), _paging, True),
    Experiment("dvm-cpu", "DVM, Figure 10", _METHOD, _under(*_MACHINES), _dvm, True),
)
