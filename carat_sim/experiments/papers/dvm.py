"""DVM: the size of its tables, and what validation costs an accelerator beside translation."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from carat_sim.config import parse_size
from carat_sim.experiments.claims import (
    PERCENT,
    TIMES,
    Claim,
    Control,
    Experiment,
    Findings,
    Trend,
    about,
    in_words,
    share,
    under,
    untestable,
)
from carat_sim.experiments.measures import Results, count, ideal_cycles, mean, overhead, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.suites import probe, workload
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine

_KB = "{:,.0f} KB"
_EAGER = {"paging.mapping": "eager"}
# Each graph's heap in MB (Table 3), and its page tables in KB (Table 1).
_HEAPS = {"Flickr": (288, 616), "LiveJournal": (2202, 4280), "RMAT 24": (6953, 13340)}
_CHUNKS = {"small": (100, 10_000), "large": (100_000, 10_000_000)}
_EVEN_SIZE = (8 << 20) - 4096  # which rounds up to a power of two
_GRAPHS = ("bfs", "pagerank", "paths", "filtering")
_SCHEMES: dict[str, tuple[str, dict[str, object]]] = {
    "4K": ("paging", {**_EAGER, "paging.page": "4K"}),
    "2M": ("paging", {**_EAGER, "paging.page": "2M"}),
    "1G": ("paging", {**_EAGER, "paging.page": "1G"}),
    "bitmap": ("dvm", {"dvm.variant": "bitmap"}),
    "PE": ("dvm", {"dvm.variant": "pe"}),
    "PE+": ("dvm", {"dvm.variant": "pe-preload"}),
}
_QUICK_PART = 16  # of the graphs, and so of the structures whose reach matters
_VERTICES = 1 << 20
# The bytes of all the vertices. The paper's heaps, less their edges, are 170 MB to 3.7 GB.
_FOOTPRINTS = {"256 MB": 256 << 20, "1 GB": 1 << 30}
_SWEPT = {"16 MB": 16 << 20, "64 MB": 64 << 20}  # for PageRank alone
_LARGEST = "1 GB"
_WALKERS = 8
_RELATIVE = "Our prices for energy are only relative, and the paper takes its own from CACTI."


def _table_trials(scale: Scale) -> dict[Key, Trial]:
    variants = {name: machine(*_SCHEMES[name], memory="32G") for name in ("4K", "2M", "PE")}
    trials = {
        (graph, name): Trial(probe("heap", size), config)
        for graph, (size, _) in _HEAPS.items()
        for name, config in variants.items()
    }
    for name, (least, most) in _CHUNKS.items():
        memory = "16G" if name == "large" else scale.pick("256M", "2G")
        for frees in ("yes", "no"):
            subject = probe("fill", least, most, parse_size(memory), frees)
            trials[name, frees] = Trial(subject, machine("dvm", memory=memory))
    even = probe("fill", _EVEN_SIZE - 1, _EVEN_SIZE, parse_size("16G"), "yes")
    trials["even", "yes"] = Trial(even, machine("dvm", memory="16G"))
    return trials


def _tables(results: Results) -> Findings:
    def filled(name: str, frees: str) -> float:
        stats = results[name, frees]
        return ratio(int(stats["output"]), stats["memory"])

    rows = {
        graph: [count(results[graph, name], "table_bytes") / 1024 for name in ("4K", "2M", "PE")]
        for graph in _HEAPS
    }
    leaves = mean(1 - above_leaves / all_levels for all_levels, above_leaves, _ in rows.values())
    holes = "Freed blocks leave holes, and the buddy allocator needs a free power of two."
    scraps = "The buddy allocator rounds up to a power of two, and its scraps are too small to use."
    even = Control(scraps, "with blocks of 8 MB", filled("even", "yes"))
    claims = [
        *(
            Claim(
                f"Size of the page tables for {graph}'s heap", about(size, form=_KB), rows[graph][0]
            )
            for graph, (_, size) in _HEAPS.items()
        ),
        Claim("The leaves' share of the page tables", share(0.948, 0.996), leaves),
        Claim(
            "Size of the tables with permission entries, at worst",
            under(68, _KB),
            max(row[2] for row in rows.values()),
        ),
        *(
            Claim(
                f"Share of memory filled before identity mapping fails, with {name} blocks",
                share(0.95, 0.97),
                filled(name, "yes"),
                trend=Trend("Is it most of memory?", filled(name, "yes") > 0.5),
                controls=[Control(holes, "with nothing freed", filled(name, "no")), even],
            )
            for name in _CHUNKS
        ),
    ]
    columns = ["4 KB pages", "2 MB pages", "permission entries"]
    return Findings(dict.fromkeys(columns, _KB), rows, columns, "KB of tables", claims)


def _accelerator_trials(scale: Scale) -> dict[Key, Trial]:
    part = scale.pick(_QUICK_PART, 1)
    reach = {f"{name}_entries": 128 // part for name in ("paging.iotlb", "dvm.bitmap")}
    reach["accelerator.walkers"] = _WALKERS
    variants = {
        name: machine(backend, settings | reach, memory="32G")
        for name, (backend, settings) in _SCHEMES.items()
    }
    sizes = [("pagerank", *each) for each in _SWEPT.items()]
    sizes += [(graph, *each) for each in _FOOTPRINTS.items() for graph in _GRAPHS]
    graphs = [
        replace(
            workload(graph, _VERTICES // part, "accelerator"),
            name=f"{graph}, {name}",
            define=(f"VERTEX_BYTES={size // _VERTICES}",),
        )
        for graph, name, size in sizes
    ]
    return each_under_each(graphs, variants)


def _miss_rate(stats: Stats) -> float:
    return ratio(count(stats, "accelerator_tlb_misses"), count(stats, "accelerator_tlb_lookups"))


def _with_one_walker(stats: Stats) -> float:
    """The overhead, if no two of its table reads overlapped."""
    walks = stats["protection_cycles"].get("accelerator_walk_refs", 0)
    return ratio(stats["cycles"]["protection"] + (_WALKERS - 1) * walks, ideal_cycles(stats))


def _energy(stats: Stats, has_memory: bool = True) -> float:
    return float(
        stats["energy"]["total"] - (not has_memory) * stats["energy"].get("table_misses", 0)
    )


def _accelerator(results: Results) -> Findings:
    def runs(scheme: str, sizes: Collection[str] = _FOOTPRINTS) -> list[Stats]:
        names = (each for each in results.programs if each.partition(", ")[2] in sizes)
        return [results[name, scheme]["kernel"] for name in names]

    def time(scheme: str) -> float:
        return mean(map(overhead, runs(scheme)))

    def larger(figure: float) -> Control:
        cause = (
            "Most of the paper's graphs have gigabytes of vertices, so caches reach less of them."
        )
        return Control(cause, f"over those of {_LARGEST}", figure)

    def misses(scheme: str, published: float) -> Claim:
        control = larger(mean(map(_miss_rate, runs(scheme, [_LARGEST]))))
        text, figure = f"TLB miss rate, with {scheme} pages", mean(map(_miss_rate, runs(scheme)))
        return Claim(text, about(published), figure, controls=[control])

    def cost(scheme: str, published: float, question: str, answer: bool) -> Claim:
        cause = "Eight walks overlap here. The paper does not say how many walkers it has."
        controls = [
            Control(cause, "with one", mean(map(_with_one_walker, runs(scheme)))),
            larger(mean(map(overhead, runs(scheme, [_LARGEST])))),
        ]
        if scheme.startswith("PE"):
            cause = (
                "A validation waits for each level of the table here, one look-up after another."
            )
            single = (ratio(_one_look_up(each), ideal_cycles(each)) for each in runs(scheme))
            controls.append(Control(cause, "with one wait for each", mean(single)))
        trend = Trend(question, answer)
        return Claim(
            f"Overhead of {scheme}", about(published), time(scheme), False, trend, controls
        )

    def energy(scheme: str, against: str, has_memory: bool = True) -> float:
        pairs = zip(runs(scheme), runs(against), strict=True)
        return mean(
            ratio(_energy(own, has_memory), _energy(other, has_memory)) for own, other in pairs
        )

    def on_chip(figure: float) -> list[Control]:
        cause = "A walker's read of memory costs 100 times a TLB look-up, so walks dominate here."
        return [Control(cause, "for the MMU's own structures alone", figure)]

    def saved(scheme: str, published: float) -> Claim:
        figure, control = 1 - energy(scheme, "4K"), on_chip(1 - energy(scheme, "4K", False))
        text, trend = f"Energy that {scheme} saves, against 4K", Trend("Is any saved?", figure > 0)
        return Claim(text, share(published), figure, False, trend, control, suspect=_RELATIVE)

    claims = [
        misses("4K", 0.21),
        misses("2M", 0.20),
        cost("4K", 1.19, "Is it the highest?", time("4K") == max(map(time, _SCHEMES))),
        cost("2M", 1.14, "Is it over half of 4K's?", time("2M") > time("4K") / 2),
        Claim("Overhead of 1G", in_words("virtually none", under(0.05)), time("1G"), False),
        cost(
            "bitmap", 0.23, "Is it between PE's and 4K's?", time("PE") < time("bitmap") < time("4K")
        ),
        cost("PE", 0.035, "Is it below the bitmap's?", time("PE") < time("bitmap")),
        cost("PE+", 0.017, "Is it at most half of PE's?", time("PE+") <= time("PE") / 2),
        saved("PE", 0.76),
        saved("bitmap", 0.15),
        Claim(
            "Energy of 2M, against PE's",
            about(3.9, form=TIMES),
            energy("2M", "PE"),
            False,
            Trend("Is it more?", energy("2M", "PE") > 1),
            on_chip(energy("2M", "PE", False)),
            suspect=_RELATIVE,
        ),
        untestable(
            "Lines of Linux that DVM changes (Table 5)", "252", "It measures a real kernel."
        ),
    ]
    rows = {
        name: [overhead(results[name, scheme]["kernel"]) for scheme in _SCHEMES]
        for name in results.programs
    }
    least, most = (overhead(results[f"pagerank, {e}", "2M"]["kernel"]) for e in ("16 MB", _LARGEST))
    lessons = [
        (
            time("PE") < time("bitmap") < time("4K"),
            f"An accelerator that walks a graph pays {time('4K'):.0%} for 4 KB pages. If memory is "
            "at its own address, a small table of permissions will do, and it pays "
            f"{time('PE'):.0%}.",
        ),
        (
            most > 2 * least,
            f"Large pages only put the problem off: with 2 MB ones PageRank pays {least:.0%} on a "
            f"small graph, and {most:.0%} once the graph outgrows the TLB's reach.",
        ),
    ]
    columns = [f"{each}*" for each in _SCHEMES]
    return Findings(dict.fromkeys(columns, PERCENT), rows, columns, "overhead", claims, lessons)


def _one_look_up(stats: Stats) -> float:
    """Its cycles of protection, if each validation waited for the AVC at most once."""
    waits = stats["protection_cycles"].get("accelerator_avc_waits", 0)
    depth = ratio(count(stats, "accelerator_avc_lookups"), count(stats, "accelerator_validations"))
    return float(stats["cycles"]["protection"] - waits + ratio(waits, depth))


EXPERIMENTS = (
    Experiment(
        "dvm-tables",
        "DVM, Tables 1 and 4",
        "Tables are sized for the paper's heaps, on its 32 GB machine. Large blocks fill 16 GB, "
        "and small ones 2 GB (256 MB if quick), with one block in three freed at random.",
        _table_trials,
        _tables,
    ),
    Experiment(
        "dvm-overheads",
        "DVM, Figures 2, 8 and 9",
        "Graph kernels run on the accelerator, over 1M vertices and 12.6M edges, like the paper's "
        "smallest graph. The vertices take 256 MB or 1 GB, as the paper's do, and the claims are "
        "means over those; PageRank is also run on less. 4K, 2M and 1G are page sizes; PE has "
        "permission entries, and PE+ preloads too. A quick run has a sixteenth of the graph, the "
        "TLB and the bitmap's cache.",
        _accelerator_trials,
        _accelerator,
    ),
)
