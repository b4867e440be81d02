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
from carat_sim.experiments.measures import Results, count, ideal_cycles, mean, overhead, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine

_EAGER = {"cache.model": "on", "paging.mapping": "eager"}
_MACHINES = {
    "4K": machine("paging", _EAGER),
    "2M": machine("paging", _EAGER | {"paging.page": "2M"}),
    "DVM": machine("dvm", {"cache.model": "on"}),  # section 7.3: with no preloads
}
_CONTROLS = {
    "larger TLB": machine("paging", _EAGER | {"paging.tlb2_entries": 1536, "paging.tlb2_ways": 12}),
    "one walker": machine("paging", _EAGER | {"cache.walkers": 1, "cost.walk_refs": 4}),
}
_SCATTERING = (
    "Our large programs were written to outrun a TLB, and reach all over their heaps. The paper's "
    "are whole applications, which do more work between misses."
)
_WHOLE_WALKS = (
    "A core's counter has the whole length of each walk, and we charge only what it waits."
)
_ONE_BY_ONE = "with walks that never overlap, and 4 cycles for a hit in L1"
_FEW_WALKS = 0.01  # in 1,000 instructions: no more than first uses
_WALKING = ("pwc_lookups", "walk_refs", "avc_waits", "squashes", "table_misses")


def _paging_trials(scale: Scale) -> dict[Key, Trial]:
    variants = {name: _MACHINES[name] for name in ("4K", "2M")} | _CONTROLS
    return each_under_each(scale.programs(is_large=True), variants)


def _dvm_trials(scale: Scale) -> dict[Key, Trial]:
    variants = _MACHINES | {"one walker": _CONTROLS["one walker"]}
    return each_under_each(scale.programs(is_large=True), variants)


def _misses(stats: Stats) -> float:
    return 1000 * ratio(count(stats, "tlb_misses"), stats["instructions"])


def _walks(stats: Stats) -> float:
    return 1000 * ratio(count(stats, "tlb2_misses"), stats["instructions"])


def _walking(stats: Stats) -> int:
    return sum(stats["protection_cycles"].get(each, 0) for each in _WALKING)


def _walk_cycles(stats: Stats) -> float:
    return ratio(_walking(stats), count(stats, "tlb2_misses"))


def _paging(results: Results) -> Findings:
    def claim(
        text: str,
        published: float,
        summary: Callable[[Iterable[float]], float],
        measure: Callable[[Stats], float],
    ) -> Claim:
        def under(variant: str) -> float:
            return summary(map(measure, results.kernels(variant)))

        controls, suspect = [], "The paper's worst program may miss more than any of ours does."
        if measure is _walks:
            cause = "Every page here is 4 KB, where Linux gives much of a large heap 2 MB pages."
            controls.append(Control(cause, "with 2 MB pages", under("2M")))
            cause = "Our second TLB has the DVM paper's 512 entries, and a recent core has 1,536."
            controls.append(Control(cause, "with that many", under("larger TLB")))
            suspect = _SCATTERING
        elif measure is _walk_cycles:
            controls.append(Control(_WHOLE_WALKS, _ONE_BY_ONE, under("one walker")))
            suspect = "Our page tables fit in L3, and the paper's programs have larger ones."
        stated, is_exact = about(published, form=NUMBER), measure is not _walk_cycles
        return Claim(text, stated, under("4K"), is_exact, controls=controls, suspect=suspect)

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
        _WHOLE_WALKS, _ONE_BY_ONE, mean(map(overhead, results.kernels("one walker")))
    )
    second_tlb = Control(
        "Each miss in the first TLB costs 7 cycles here, and the paper counts only walks.",
        "for validation alone",
        mean(ratio(_walking(each), ideal_cycles(each)) for each in results.kernels("DVM")),
    )
    claims = [
        Claim(
            "Overhead with 4 KB pages",
            about(0.29),
            time["4K"],
            False,
            Trend("Is it over 5%?", time["4K"] > 0.05),
            [unhidden],
            suspect=_SCATTERING,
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
            [second_tlb],
            suspect=_SCATTERING,
        ),
    ]
    rows = {
        name: [overhead(results[name, each]["kernel"]) for each in _MACHINES]
        for name in results.programs
    }
    columns = [f"{each}*" for each in _MACHINES]
    lesson = (
        f"On a CPU, translation costs {time['4K']:.0%} with 4 KB pages. Checking memory that is at "
        f"its own address costs {time['DVM']:.0%}."
    )
    lessons = [(time["DVM"] < time["4K"], lesson)]
    return Findings(dict.fromkeys(columns, PERCENT), rows, columns, "overhead", claims, lessons)


_METHOD = (
    "The TLBs have 64 and 512 entries, and the data caches are on. Heaps are of 60 to 330 MB, or "
    "a sixteenth of that if quick. Only a program's kernel is measured."
)
EXPERIMENTS = (
    Experiment("carat-paging", "CARAT, Figure 2", _METHOD, _paging_trials, _paging, True),
    Experiment("dvm-cpu", "DVM, Figure 10", _METHOD, _dvm_trials, _dvm, True),
)
