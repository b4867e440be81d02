"""Mondrian: what its tables cost. Its bounds hold for each program."""

from __future__ import annotations

from collections.abc import Callable
from statistics import median

from carat_sim.config import Config
from carat_sim.experiments.claims import (
    NUMBER,
    PERCENT,
    SMALL_PERCENT,
    Claim,
    Control,
    Experiment,
    Figure,
    Findings,
    Published,
    Trend,
    about,
    in_words,
    over,
    share,
    under,
)
from carat_sim.experiments.measures import (
    Results,
    count,
    mean,
    ratio,
    references,
    references_in_32_bits,
)
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine
from carat_sim.machine.pointers import PAGE

_PROGRAMS = (
    "churn",
    "clusters",
    "compress",
    "fft",
    "field",
    "gradient",
    "hashtable",
    "hospital",
    "options",
    "rbtree",
)
_PAPERS_WORST_PLB = 0.03  # misses for each reference
_ONE_TLB = {
    "paging.tlb_entries": 60,
    "paging.tlb_ways": 60,
    "paging.tlb_policy": "random",
    "paging.tlb2_entries": 0,
    "paging.mapping": "eager",
}
_CACHES = {
    "cache.model": "on",
    "cache.line": 32,
    "cache.l1_entries": (16 << 10) // 32,
    "cache.l2_entries": (1 << 20) // 32,
    "cache.l1_ways": 4,
    "cache.l2_ways": 4,
    "cache.l3_entries": 0,
}
_FINE = {"mmp.grain": "fine"}
_SCATTERED = "These programs reach at random into far more memory than the PLB covers."
_SMALL_PART = 256
_SMALL = f"on 1/{_SMALL_PART} of each input"
# On Olden's health and em3d, with the paper's inputs: see docs/measurements.md.
_BINARYS_REFERENCES = 8
_MORE_REFERENCES = (
    "The paper's MIPS binaries made at least 8 times as many references as our IR does for the "
    "same work, on the two programs that both have run."
)
_COUNTED_SO = f"with {_BINARYS_REFERENCES} times the program's references"
_OTHER_PROGRAMS = "The paper's worst case is that of its own programs, and one of ours is harsher."


def _under(variants: dict[str, Config]) -> Callable[[Scale], dict[Key, Trial]]:
    def trials(scale: Scale) -> dict[Key, Trial]:
        small = {f"{name}, small": each for name, each in variants.items()}
        controls = each_under_each(scale.smaller(*_PROGRAMS, part=_SMALL_PART), small)
        return each_under_each(scale.programs(*_PROGRAMS), variants) | controls

    return trials


def _space(stats: Stats) -> float:
    return ratio(count(stats, "final_table_bytes"), count(stats, "permitted_bytes"))


def _space_in_pages(stats: Stats) -> float:
    return ratio(count(stats, "final_table_bytes"), stats["paging"]["pages_allocated"] * PAGE)


def _lookups_alone(stats: Stats) -> float:
    return ratio(count(stats, "walk_refs"), references(stats))


def _extra(stats: Stats) -> float:
    return ratio(count(stats, "table_refs"), references(stats))


def _extra_in_32_bits(stats: Stats) -> float:
    return ratio(count(stats, "table_refs"), references_in_32_bits(stats))


def _loads_a_lookup(stats: Stats) -> float:
    return ratio(count(stats, "walk_refs"), count(stats, "plb_misses"))


def _plb_misses(stats: Stats) -> float:
    return ratio(count(stats, "plb_misses"), references(stats))


def _sidecar_hits(stats: Stats) -> float:
    return 1 - ratio(count(stats, "sidecar_misses"), count(stats, "sidecar_lookups"))


def _at_worst(
    results: Results,
    text: str,
    published: Published,
    variant: str,
    measure: Callable[[Stats], float],
) -> Claim:
    runs = results.under(variant)
    large = [each for each in runs if count(each, "permitted_bytes") >= 1 << 20]
    controls = []
    if measure is _space:
        few = "A small program has few bytes to set against the least that its tables can be."
        gaps = "The gaps between small blocks need entries too, but are not permitted bytes."
        sized = max(map(measure, large), default=None)
        controls.append(Control(few, "over the programs of 1 MB or more", sized))
        controls.append(Control(gaps, "over whole pages", max(map(_space_in_pages, runs))))
    else:
        worst = max(map(measure, runs))
        small = max(map(measure, results.under(f"{variant}, small")), default=None)
        controls.append(Control(_MORE_REFERENCES, _COUNTED_SO, worst / _BINARYS_REFERENCES))
        controls.append(Control(_SCATTERED, _SMALL, small))
    if measure is _extra:
        cause = "Some of these programs allocate with little work between, and each is an update."
        controls.append(Control(cause, "for look-ups alone", max(map(_lookups_alone, runs))))
    figure = max(map(measure, runs))
    return Claim(f"{text}, at worst", published, figure, controls=controls, suspect=_OTHER_PROGRAMS)


def _coarse(results: Results) -> Findings:
    def by_paging(stats: Stats) -> float:
        """The paper's page table has two levels."""
        return ratio(2 * count(stats, "tlb_misses"), references(stats))

    rows = {
        name: [
            _space(results[name, "mini-SST"]),
            _extra(results[name, "mini-SST"]),
            _extra(results[name, "SST"]),
            by_paging(results[name, "paging"]),
        ]
        for name in results.programs
    }
    fewer = mean(row[1] < row[3] for row in rows.values())
    runs = results.under("mini-SST")
    claims = [
        _at_worst(results, "Space for tables", under(0.007, SMALL_PERCENT), "mini-SST", _space),
        _at_worst(results, "Extra references", under(0.006, SMALL_PERCENT), "mini-SST", _extra),
        _at_worst(results, "Space for the SST", under(0.0001, "{:.3%}"), "SST", _space),
        _at_worst(results, "The SST's extra references", under(0.0001, "{:.3%}"), "SST", _extra),
        Claim("Loads for a look-up", about(2.0, 2.8, NUMBER), mean(map(_loads_a_lookup, runs))),
        Claim(
            "Share of programs with fewer table references than under paging",
            share(12 / 14),
            fewer,
            trend=Trend("Is it most of them?", fewer > 0.5),
        ),
        Claim(
            "Miss rate of the sidecars, at worst", about(0.373), 1 - min(map(_sidecar_hits, runs))
        ),
    ]
    references_by = ["references, mini-SST", "references, SST", "references, paging"]
    return Findings(
        dict.fromkeys(["space", *references_by], SMALL_PERCENT),
        rows,
        references_by,
        "extra references",
        claims,
    )


def _fine(results: Results) -> Findings:
    tables = ("SST", "vector", "mini-SST", "mini-SST, 124")
    runs = results.under("mini-SST")
    rows = {
        name: [
            _space(stats),
            *(_extra(results[name, table]) for table in tables),
            _extra_in_32_bits(stats),
            _sidecar_hits(stats),
            _plb_misses(stats),
        ]
        for name, stats in zip(results.programs, runs, strict=True)
    }
    better = mean(row[3] <= row[2] for row in rows.values())
    dearer = "A mini-SST entry describes its neighbours too, so an update writes more of them."
    pairs = zip(runs, results.under("vector"), strict=True)
    by_lookups = mean(_lookups_alone(own) <= _lookups_alone(other) for own, other in pairs)
    on_little = list(map(_sidecar_hits, results.under("mini-SST, small")))
    unspilled = median(1 - (1 - _sidecar_hits(each)) / _BINARYS_REFERENCES for each in runs)
    updates = median(ratio(count(s, "update_refs"), count(s, "table_refs")) for s in runs)
    searching = [_loads_a_lookup(each) for each in results.under("SST")]
    sidecars = median(map(_sidecar_hits, runs))
    claims = [
        _at_worst(results, "Space for tables", under(0.09), "mini-SST", _space),
        _at_worst(
            results, "Extra references with mini-SST entries", under(0.08), "mini-SST", _extra
        ),
        _at_worst(
            results, "Extra references with a PLB of 124", about(0.063), "mini-SST, 124", _extra
        ),
        _at_worst(results, "Extra references with vectors", about(0.194), "vector", _extra),
        _at_worst(results, "Space for the SST", about(0.44), "SST", _space),
        _at_worst(results, "The SST's extra references", about(1.41), "SST", _extra),
        _at_worst(
            results,
            "PLB misses for each reference",
            under(_PAPERS_WORST_PLB),
            "mini-SST",
            _plb_misses,
        ),
        Claim(
            "Share of programs that do no worse with mini-SST entries than vectors",
            over(1),
            better,
            trend=Trend("Is it most of them?", better > 0.5),
            controls=[Control(dearer, "for look-ups alone", by_lookups)],
        ),
        Claim(
            "Updates' share of table references, for the median program",
            in_words("look-ups dominate", under(0.5)),
            updates,
        ),
        Claim("Loads for a look-up", about(2.1, 3.0, NUMBER), mean(map(_loads_a_lookup, runs))),
        Claim("Loads for a look-up in the SST, at worst", about(21.4, form=NUMBER), max(searching)),
        Claim(
            "Share of accesses that sidecars catch, for the median program",
            share(0.8, 0.9),
            sidecars,
            trend=Trend("Is it most of them?", sidecars > 0.5),
            controls=[
                Control(_MORE_REFERENCES, f"{_COUNTED_SO}, if the rest hit", unspilled),
                Control(_SCATTERED, _SMALL, median(on_little) if on_little else None),
            ],
        ),
    ]
    columns = ["space", *tables, "mini-SST, 32-bit count", "sidecar hits", "PLB misses"]
    typical, worst = (each(row[3] for row in rows.values()) for each in (median, max))
    lesson = (
        f"A permission for every word is cheap in space: {median(map(_space, runs)):.0%} for the "
        f"median program. Its cost in time depends on locality: that program adds {typical:.0%} to "
        f"its references, and one that outruns the PLB adds {worst:.0%}."
    )
    lessons = [(median(map(_space, runs)) < 0.2 and worst > 2 * typical, lesson)]
    forms = dict.fromkeys(columns, PERCENT)
    return Findings(forms, rows, tables[1:], "extra references", claims, lessons)


def _figure(text: str, form: str, variant: str, measure: Callable[[Stats], float]) -> Figure:
    return Figure(text, form, lambda results, name: measure(results[name, variant]))


def _counter(text: str, variant: str, name: str) -> Figure:
    return _figure(text, "{:,.0f}", variant, lambda stats: count(stats, name))


_FIGURES = {
    "references": _figure("The program's own references", "{:,.0f}", "mini-SST", references),
    "plb_misses": _counter("PLB misses", "mini-SST", "plb_misses"),
    "mini_sst_references": _counter("Table references, mini-SST", "mini-SST", "table_refs"),
    "vector_references": _counter("Table references, vectors", "vector", "table_refs"),
    "sst_references": _counter("Table references, SST", "SST", "table_refs"),
    "table_space": _figure("Space for tables", PERCENT, "mini-SST", _space),
}


def _caches(results: Results) -> Findings:
    def added(name: str, level: str, size: str = "") -> float:
        alone, protected = (results[name, each + size]["caches"] for each in ("none", "mini-SST"))
        misses = f"{level}_misses"
        return ratio(protected[misses] - alone[misses], alone["l1_lookups"])

    rows = {name: [added(name, "l1"), added(name, "l2")] for name in results.programs}
    worst = [max(each) for each in zip(*rows.values(), strict=True)]
    small = [name for name in rows if (name, "none, small") in results.by_key]
    claims = [
        Claim(
            f"Added to the miss rate of a {size} cache, at worst",
            under(bound, SMALL_PERCENT),
            worst[level],
            controls=[
                Control(_MORE_REFERENCES, _COUNTED_SO, worst[level] / _BINARYS_REFERENCES),
                Control(
                    _SCATTERED,
                    _SMALL,
                    max((added(name, f"l{level + 1}", ", small") for name in small), default=None),
                ),
            ],
            suspect=_OTHER_PROGRAMS,
        )
        for level, (size, bound) in enumerate((("16 KB", 0.0025), ("1 MB", 0.0014)))
    ]
    return Findings(
        dict.fromkeys(["16 KB", "1 MB"], SMALL_PERCENT),
        rows,
        ["16 KB", "1 MB"],
        "added to the miss rate",
        claims,
    )


_METHOD = "The PLB has 60 entries. Space is the final tables over the permitted bytes."
EXPERIMENTS = (
    Experiment(
        "mmp-coarse",
        "Mondrian, Tables 4 and 6",
        f"Only whole regions are protected. {_METHOD} Paging has a TLB of 60 entries.",
        _under(
            {
                "mini-SST": machine("mmp"),
                "SST": machine("mmp", {"mmp.table": "sst"}),
                "paging": machine("paging", _ONE_TLB),
            }
        ),
        _coarse,
        takes_suite=True,
    ),
    Experiment(
        "mmp-overheads",
        "Mondrian, Tables 5 and 6",
        f"Every heap block is a segment. {_METHOD} A table's column has its extra references.",
        _under(
            {
                "SST": machine("mmp", _FINE | {"mmp.table": "sst"}),
                "vector": machine("mmp", _FINE | {"mmp.table": "vector"}),
                "mini-SST": machine("mmp", _FINE),
                "mini-SST, 124": machine("mmp", _FINE | {"mmp.plb_entries": 128}),
            }
        ),
        _fine,
        takes_suite=True,
        figures=_FIGURES,
    ),
    Experiment(
        "mmp-caches",
        "Mondrian, Table 7",
        "The misses that fine-grained tables add to each of the program's references, in 4-way "
        "caches with 32-byte lines.",
        _under({"none": machine("none", _CACHES), "mini-SST": machine("mmp", _FINE | _CACHES)}),
        _caches,
        takes_suite=True,
    ),
)
