"""DVM: the size of its tables, and what validation costs an accelerator beside translation."""

from __future__ import annotations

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
from carat_sim.experiments.measures import Results, count, mean, overhead, ratio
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
_FEW_ENTRIES = 2
_OTHER_WALKS = {"accelerator.walkers": 1, "energy.l2_misses": 100}  # time and energy are apart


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
            Claim(f"Page tables for {graph}'s heap", about(size, form=_KB), rows[graph][0])
            for graph, (_, size) in _HEAPS.items()
        ),
        Claim("The leaves' share of the page tables", share(0.948, 0.996), leaves),
        Claim(
            "Tables with permission entries, at worst",
            under(68, _KB),
            max(row[2] for row in rows.values()),
        ),
        *(
            Claim(
                f"Memory filled before identity mapping fails, with {name} blocks",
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
    variants = {
        name: machine(backend, settings | reach, memory="32G")
        for name, (backend, settings) in _SCHEMES.items()
    }
    few = {f"{name}_entries": _FEW_ENTRIES for name in ("paging.iotlb", "dvm.bitmap")}
    for name in ("4K", "2M"):
        backend, settings = _SCHEMES[name]
        variants[f"{name}, short reach"] = machine(backend, settings | few, memory="32G")
    for name in ("4K", "bitmap"):
        backend, settings = _SCHEMES[name]
        variants[f"{name}, other walks"] = machine(
            backend, settings | reach | _OTHER_WALKS, memory="32G"
        )
    graphs = [workload(name, (1 << 20) // part, "accelerator") for name in _GRAPHS]
    return each_under_each(graphs, variants)


def _miss_rate(stats: Stats) -> float:
    return ratio(count(stats, "accelerator_tlb_misses"), count(stats, "accelerator_tlb_lookups"))


def _accelerator(results: Results) -> Findings:
    def time(name: str) -> float:
        return mean(map(overhead, results.kernels(name)))

    def misses(name: str) -> float:
        return mean(map(_miss_rate, results.kernels(name)))

    def energy(name: str, against: str = "4K") -> float:
        pairs = zip(results.kernels(name), results.kernels(against), strict=True)
        return mean(ratio(own["energy"]["total"], other["energy"]["total"]) for own, other in pairs)

    def short_reach(figure: float) -> list[Control]:
        cause = "Our vertices take 4 to 64 MB, so the TLB reaches more of them than of the paper's."
        return [Control(cause, f"with a TLB of {_FEW_ENTRIES} entries", figure)]

    def one_walker(name: str) -> list[Control]:
        cause = "Eight walks overlap here. The paper does not say how many walkers it has."
        return [Control(cause, "with one", time(f"{name}, other walks"))]

    def below(name: str, other: str) -> Trend:
        return Trend(f"Is it below the overhead of {other}?", time(name) < time(other))

    def saved(name: str) -> Claim:
        published = {"PE": 0.76, "bitmap": 0.15}[name]
        figure = 1 - energy(name)
        trend = Trend("Is any saved?", figure > 0)
        own = "PE" if name == "PE" else f"{name}, other walks"
        cause = "A walker's read of memory costs 100 times a TLB look-up, so walks dominate here."
        cheap = Control(cause, "at the energy of a read of L2", 1 - energy(own, "4K, other walks"))
        return Claim(
            f"Energy that {name} saves, against 4K", share(published), figure, False, trend, [cheap]
        )

    short_4k, short_2m = "4K, short reach", "2M, short reach"
    claims = [
        Claim(
            "TLB misses, with 4K pages",
            about(0.21),
            misses("4K"),
            controls=short_reach(misses(short_4k)),
        ),
        Claim(
            "TLB misses, with 2M pages",
            about(0.20),
            misses("2M"),
            controls=short_reach(misses(short_2m)),
        ),
        Claim(
            "Overhead of 4K",
            about(1.19),
            time("4K"),
            False,
            Trend("Is it the highest?", time("4K") == max(map(time, _SCHEMES))),
            short_reach(time(short_4k)) + one_walker("4K"),
        ),
        Claim(
            "Overhead of 2M",
            about(1.14),
            time("2M"),
            False,
            Trend("Is it over half of 4K's?", time("2M") > time("4K") / 2),
            short_reach(time(short_2m)),
        ),
        Claim("Overhead of 1G", in_words("virtually none", under(0.05)), time("1G"), False),
        Claim(
            "Overhead of bitmap",
            about(0.23),
            time("bitmap"),
            False,
            below("bitmap", "4K"),
            one_walker("bitmap"),
        ),
        Claim("Overhead of PE", about(0.035), time("PE"), False, below("PE", "4K")),
        Claim(
            "Overhead of PE+",
            about(0.017),
            time("PE+"),
            False,
            Trend("Is it at most half of PE's?", time("PE+") <= time("PE") / 2),
        ),
        saved("PE"),
        saved("bitmap"),
        Claim(
            "Energy of 2M, against PE's",
            about(3.9, form=TIMES),
            energy("2M", "PE"),
            False,
            Trend("Is it more?", energy("2M", "PE") > 1),
            short_reach(energy(short_2m, "PE")),
        ),
        untestable(
            "Lines of Linux that DVM changes (Table 5)", "252", "It measures a real kernel."
        ),
    ]
    rows = {
        name: [overhead(results[name, scheme]["kernel"]) for scheme in _SCHEMES]
        for name in results.programs
    }
    columns = [f"{each}*" for each in _SCHEMES]
    return Findings(dict.fromkeys(columns, PERCENT), rows, columns, "overhead", claims)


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
        "smallest graph. 4K, 2M and 1G are page sizes; PE has permission entries, and PE+ preloads "
        "too. A quick run has a sixteenth of the graph, the TLB and the bitmap's cache.",
        _accelerator_trials,
        _accelerator,
    ),
)
