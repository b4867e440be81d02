"""CARAT: guards, tracking and moves."""

from __future__ import annotations

from collections.abc import Hashable
from statistics import mean

from carat_sim.config import Config
from carat_sim.experiments.claims import (
    Claim,
    Experiment,
    Findings,
    Results,
    about,
    over,
    share,
)
from carat_sim.experiments.trials import (
    SIZES,
    Stats,
    Trial,
    footprint,
    mean_overhead,
    overhead,
    workload,
)

_FATES = ("untouched", "hoisted", "merged", "removed")
_REGIONS = (1, 16, 256, 4096)
_MPX: dict[str, object] = {"carat.guard": "mpx"}
_HERTZ, _FAST = 2.3e9, 20_000  # the paper's clock, and its highest rate of moves
_DIFFERENT = "Our workloads are small kernels, with more of their accesses in simple loops."


def _guard_trials(quick: bool) -> dict[Hashable, Trial]:
    trials: dict[Hashable, Trial] = {name: workload(name, quick, _MPX) for name in SIZES}
    config = Config(settings={"carat.regions": "allocation"})
    return trials | {count: Trial("regions", (count,), config) for count in _REGIONS}


def _guards(results: Results) -> Findings:
    def row(stats: Stats) -> tuple[float, ...]:
        guards = stats["guards"]
        each = stats["cycles"]["protection"] / guards["executed"]
        return (
            *(guards[f] / guards["injected"] for f in _FATES),
            overhead(stats, "protection"),
            each,
        )

    rows = {name: row(results[name]) for name in SIZES}
    untouched, hoisted, merged, removed = (mean(r[i] for r in rows.values()) for i in range(4))
    mpx = mean_overhead(each[4] for each in rows.values())
    rows |= {f"regions: {count}": row(results[count]) for count in _REGIONS}
    costs = [row(results[count])[5] for count in _REGIONS]
    return Findings(
        ("program", *_FATES, "overhead*", "cycles a guard*"),
        rows,
        (*["{:.1%}"] * 5, "{:.1f}"),
        4,
        [
            Claim("Guards that remain", share(0.587), 1 - removed, True, ("some guards are removed", removed > 0),
                  "One check here covers a whole frame or struct, and the paper's one pointer."),
            Claim("Guards left untouched", share(0.331), untouched, True,
                  ("most are optimised", untouched < 0.5), _DIFFERENT),
            Claim("Guards hoisted", share(0.113), hoisted, True, ("some guards are hoisted", hoisted > 0),
                  "In our small kernels most addresses in a loop follow its counter, so their guards merge."),
            Claim("Guards merged", share(0.143), merged, True, ("some guards are merged", merged > 0), _DIFFERENT),
            Claim("Overhead of guards, with MPX", about(0.059), mpx, False, ("under 25%", mpx < 0.25),
                  "A check costs a whole cycle here, where a real core overlaps it with other work."),
            Claim("A guard's cost, from 1 region to 4,096", over(1.5, "it grows"), costs[-1] / costs[0],
                  False, ("it never falls", costs == sorted(costs)), "A probe has a flat price."),
        ],
    )  # fmt: skip


def _tracking(results: Results) -> Findings:
    def few(stats: Stats) -> int:
        return sum(
            n for k, n in stats["tracking"]["escapes_per_allocation"].items() if int(k) <= 10
        )

    rows = {
        name: (
            few(stats) / stats["allocations"]["total"],
            overhead(stats, "tracking"),
            stats["tracking"]["bytes"] / footprint(stats),
            stats["rates_per_million_instructions"]["page_allocations"],
            stats["moves"]["done"],
        )
        for name, stats in results.items()
    }
    shares = mean(each[0] for each in rows.values())
    time, memory = (mean_overhead(each[i] for each in rows.values()) for i in (1, 2))
    return Findings(
        ("program", "at most 10 escapes", "time*", "memory*", "new pages a million", "moves needed"),
        rows,
        (*["{:.1%}"] * 3, "{:.0f}", "{:.0f}"),
        1,
        [
            Claim("Allocations with at most 10 escapes", share(0.9), shares, True,
                  ("most allocations have so few", shares > 0.5), "Few of our workloads have a widely shared block."),
            Claim("Time overhead of tracking", about(0.019), time, False, ("under 25%", time < 0.25),
                  "Our pointer workloads do little but store pointers, and each store costs 10 cycles."),
            Claim("Memory overhead of tracking", about(0.619), memory, False,
                  ("above the time overhead", memory > time),
                  "It follows the number of small blocks, which most of our workloads have few of."),
        ],
    )  # fmt: skip


def _move_trials(quick: bool) -> dict[Hashable, Trial]:
    every = int(_HERTZ / _FAST) // (4 if quick else 1)  # a quick run is too short for that rate
    return {
        (name, unit): workload(name, quick, move_every=every, move_unit=unit, move_policy="worst")
        for name in SIZES
        for unit in ("page", "allocation")
    }


def _moves(results: Results) -> Findings:
    def cost(stats: Stats) -> float:
        return float(stats["cycles"]["moves"] / max(stats["moves"]["done"], 1))

    rows = {}
    for name in SIZES:
        page, block = cost(results[name, "page"]), cost(results[name, "allocation"])
        rates = (page * rate / _HERTZ for rate in (1, 100, 10_000, _FAST))
        rows[name] = page, block, *rates
    slow, fast = (mean_overhead(each[i] for each in rows.values()) for i in (3, 5))
    saved = 1 - sum(each[1] for each in rows.values()) / sum(each[0] for each in rows.values())
    return Findings(
        ("program", "cycles, page*", "allocation*", "1/s*", "100/s*", "10,000/s*", "20,000/s*"),
        rows,
        ("{:,.0f}", "{:,.0f}", "{:.4%}", "{:.2%}", "{:.1%}", "{:.1%}"),
        5,
        [
            Claim("Overhead at 20,000 moves a second", about(1.24, 1.63), fast, False,
                  ("it grows with the rate", fast > slow),
                  "Our heaps are small, so the worst page has few escapes and little to copy."),
            Claim("Saved by moving allocations, not pages", share(0.95), saved, False,
                  ("something is saved", saved > 0),
                  "The paper's figure is an estimate, which takes away all of the page expansion "
                  "and of the copy. Ours is run, and an allocation must still be placed and copied."),
        ],
    )  # fmt: skip


EXPERIMENTS = (
    Experiment(
        "carat-guards",
        "CARAT, Table 1 and Figures 3 and 4",
        "Static shares are means over the workloads. A process here has a handful of regions, not one.",
        _guard_trials,
        _guards,
    ),
    Experiment(
        "carat-tracking",
        "CARAT, Figures 5 to 7 and Table 2",
        "Memory is the modelled size of the paper's containers, over all the pages ever allocated.",
        lambda quick: {name: workload(name, quick, _MPX) for name in SIZES},
        _tracking,
    ),
    Experiment(
        "carat-moves",
        "CARAT, Figure 9 and Table 3",
        "Worst-case moves give a cost for each move, which is then charged at each rate, at 2.3 GHz.",
        _move_trials,
        _moves,
    ),
)
