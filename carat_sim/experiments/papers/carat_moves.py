"""CARAT's runtime: what it costs to track pointers, and to move what they point to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median

from carat_sim.experiments.claims import (
    PERCENT,
    SMALL_PERCENT,
    Claim,
    Control,
    Experiment,
    Findings,
    Published,
    Trend,
    about,
    in_words,
    share,
    under,
    untestable,
)
from carat_sim.experiments.measures import Results, geometric_mean, mean_overhead, overhead, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine
from carat_sim.machine.pointers import PAGE

_HERTZ = 2.3e9  # the paper's clock
_CYCLES = "{:,.0f} cycles"
_MANY_ESCAPES = 50
_SHARING = ("clusters", "field", "hospital", "network")  # the others share no block widely
_ARGUMENTS_ESCAPES = 2  # every program has a page with so many
_FOUR_PROGRAMS = (
    "A move's cost is set by the one page that has most escapes, and differs a thousandfold "
    "between programs. Only four of ours share a block widely, so their mean is not the mean of "
    "the paper's 22."
)
_SLOW_SEARCH = (
    "The paper's prototype takes tens of thousands of cycles to find a page's allocations, and "
    "calls that open to improvement. We charge for one step of a tree for each."
)
_REGISTERS = 16  # x86-64's
_PARTS = {
    "page_expand": ("Page expansion", 67_467),
    "patch_escapes": ("Patching escapes", 9_051),
    "patch_registers": ("Patching registers", 110),
    "allocate_and_copy": ("Allocating and copying", 79_214),
}


def _tracking_trials(scale: Scale) -> dict[Key, Trial]:
    paper = {"carat.tracking": "paper", "carat.histogram": "total", "carat.regions": "single"}
    variants = {
        "paper": machine("carat", paper),
        "undrained": machine("carat", paper | {"cost.tracking_drain": 0}),
    }
    return each_under_each(scale.programs(), variants)


def _histogram(stats: Stats) -> Counter[int]:
    return Counter({int(k): n for k, n in stats["tracking"]["escapes_per_allocation"].items()})


def _share_with_at_most(histogram: Counter[int], most: int) -> float:
    return ratio(sum(n for escapes, n in histogram.items() if escapes <= most), histogram.total())


def _memory(stats: Stats) -> float:
    return ratio(stats["tracking"]["bytes"], stats["paging"]["pages_allocated"] * PAGE)


def _tracking(results: Results) -> Findings:
    runs = results.under("paper")
    everything = sum(map(_histogram, runs), Counter[int]())
    few = _share_with_at_most(everything, 10)
    many = 1 - _share_with_at_most(everything, _MANY_ESCAPES)
    time, undrained = (
        mean_overhead(overhead(each, "tracking") for each in results.under(variant))
        for variant in ("paper", "undrained")
    )
    time_controls = [
        Control(
            "Each batched call is also entered in the tables.", "with no charge for that", undrained
        ),
    ]
    memory = mean_overhead(map(_memory, runs))
    rows = {
        name: [_share_with_at_most(_histogram(s), 10), overhead(s, "tracking"), _memory(s)]
        for name, s in zip(results.programs, runs, strict=True)
    }
    claims = [
        Claim(
            "Share of allocations with at most 10 escapes",
            share(0.9),
            few,
            trend=Trend("Is it most of them?", few > 0.5),
        ),
        Claim("Share of allocations with more than 50 escapes", under(0.01, SMALL_PERCENT), many),
        Claim("Time overhead of tracking", about(0.019), time, False, controls=time_controls),
        Claim("Memory overhead of tracking", about(0.619), memory),
        Claim(
            "Memory overhead of the median program",
            in_words("negligible", under(0.05)),
            median(map(_memory, runs)),
        ),
        untestable(
            "Page moves that Linux makes (Table 2)",
            "under 1 a second",
            "It measures a real kernel.",
        ),
    ]
    lesson = (
        f"Few pointers lead to most blocks: {few:.0%} of them have at most ten. Noting each as it "
        f"is stored adds {time:.0%} to the time, and that is what lets memory move."
    )
    lessons = [(few > 0.5, lesson)]
    columns = dict.fromkeys(["at most 10 escapes", "time*", "memory"], PERCENT)
    return Findings(columns, rows, ["time*", "memory"], "overhead of tracking", claims, lessons)


def _move_trials(scale: Scale) -> dict[Key, Trial]:
    every = scale.pick(1_000_000, 20_000_000)
    worst = machine("carat", move_every=every, move_policy="worst", max_steps=20 * every)
    return each_under_each(scale.programs(*_SHARING), {"worst": worst})


def _each_move(stats: Stats, *parts: str) -> float:
    cycles = stats["moves"]["modelled_cycles"]
    return ratio(sum(cycles[each] for each in parts or cycles), stats["moves"]["done"])


def _escapes(stats: Stats) -> float:
    return ratio(stats["moves"]["escapes_patched"], stats["moves"]["done"])


def _moves(results: Results) -> Findings:
    runs = {name: results[name, "worst"] for name in results.programs}
    moved = [each for each in runs.values() if _escapes(each) > _ARGUMENTS_ESCAPES]
    large = [each for each in moved if each["moves"]["bytes"] > 4 * PAGE * each["moves"]["done"]]
    small = [each for each in moved if each not in large]

    def claim(
        text: str,
        published: Published,
        measure: Callable[[list[Stats]], float],
        more: Sequence[Control] = (),
        suspect: str = _FOUR_PROGRAMS,
    ) -> Claim:
        cause = "It depends on whether the worst page has small blocks, or part of a large one."
        controls = [
            Control(cause, f"over the programs that move {which}", measure(some))
            for which, some in (("a large block", large), ("small blocks", small))
            if some
        ]
        measured = measure(moved) if moved else None
        untested = "No widely shared page was moved."
        return Claim(text, published, measured, False, None, [*controls, *more], untested, suspect)

    def cost_of(*parts: str) -> Callable[[list[Stats]], float]:
        return lambda some: geometric_mean(_each_move(each, *parts) for each in some)

    def overhead_at(rate: int) -> Callable[[list[Stats]], float]:
        return lambda some: mean_overhead(_each_move(each) * rate / _HERTZ for each in some)

    def saving(some: list[Stats], more: int = 0) -> float:
        patching = "patch_escapes", "patch_registers"
        return 1 - geometric_mean(_each_move(s, *patching) / (_each_move(s) + more) for s in some)

    def part(name: str, more: Sequence[Control] = (), suspect: str = _FOUR_PROGRAMS) -> Claim:
        text, cycles = _PARTS[name]
        stated = about(cycles, form=_CYCLES)
        return claim(
            f"Cycles of each move for {text.lower()}", stated, cost_of(name), more, suspect
        )

    patched = sum(each["moves"]["registers_patched"] for each in moved)
    each_register = ratio(
        sum(e["moves"]["modelled_cycles"]["patch_registers"] for e in moved), patched
    )
    every_register = Control(
        "The prototype looks at every saved register, and we charge only for those that change.",
        f"with all {_REGISTERS} charged",
        _REGISTERS * each_register or None,
    )
    their_search = Control(
        _SLOW_SEARCH, "with the paper's cycles for that", saving(moved, _PARTS["page_expand"][1])
    )
    claims = [
        part("page_expand", suspect=_SLOW_SEARCH),
        part("patch_escapes"),
        part("patch_registers", [every_register]),
        part("allocate_and_copy"),
        claim("Cycles for a whole move", about(178_647, form=_CYCLES), cost_of()),
        claim("Share of a move's cycles that is not patching", share(0.95), saving, [their_search]),
        claim(
            "Overhead at 1 move a second",
            in_words("negligible to small", under(0.01, SMALL_PERCENT)),
            overhead_at(1),
        ),
        claim(
            "Overhead at 10,000 to 20,000 moves a second", about(1.24, 1.63), overhead_at(15_000)
        ),
    ]
    parts = [*_PARTS, "stop_world"]
    headings = [f"{each.replace('_', ' ')}*" for each in parts]
    rows = {name: [_each_move(stats, each) for each in parts] for name, stats in runs.items()}
    rare, often = (overhead_at(rate)(moved) for rate in (1, 15_000))
    lesson = (
        f"A move is dear, so it must be rare. The worst page takes {cost_of()(moved):,.0f} cycles: "
        f"that is {rare:.2%} at one move a second, and {often:.0%} at 15,000."
    )
    columns = dict.fromkeys(headings, "{:,.0f}")
    lessons = [(rare < 0.01 < often, lesson)]
    return Findings(columns, rows, headings, "cycles for each move", claims, lessons)


EXPERIMENTS = (
    Experiment(
        "carat-tracking",
        "CARAT, Figures 5 to 7",
        "Tracking is the paper's, and pays for draining its batch. Escapes are counted over the "
        "whole run. Memory is the size of the paper's containers, over all pages ever allocated.",
        _tracking_trials,
        _tracking,
        takes_suite=True,
    ),
    Experiment(
        "carat-moves",
        "CARAT, Figure 9 and Table 3",
        "Up to 20 moves of the page with the most escapes give each program's cycles for a move. "
        "Those are averaged geometrically, and charged at each rate, at 2.3 GHz.",
        _move_trials,
        _moves,
        takes_suite=True,
    ),
)
