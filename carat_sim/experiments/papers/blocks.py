"""Without contiguous memory: split stacks, and arrays as trees."""

from __future__ import annotations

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
    over,
    under,
    untestable,
)
from carat_sim.experiments.measures import Results, ideal_cycles, mean, overhead, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.suites import Subject, probe, workload
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine

_FIBONACCI = Subject("fibonacci", ("example:fibonacci",), ("27",))
_KILOBYTES = {"4 KB": 4, "4 MB": 4 << 10, "4 GB": 4 << 20}
_TABLE_2 = {
    ("linear", "naive"): (1.36, 2.97, 3.34),
    ("linear", "iterator"): (1.00, 1.02, 0.99),
    ("strided", "naive"): (1.71, 0.72, 1.28),
    ("strided", "iterator"): (2.47, 0.57, 1.02),
}
_HIDDEN = {
    "cache_misses": "A real core prefetches, and here every miss waits.",
    "instructions": "A real core does arithmetic while it waits, and here each instruction adds.",
}
_VIRTUAL = machine("paging", {"cache.model": "on", "paging.mapping": "eager"}, memory="32G")
_PHYSICAL = machine("none", {"cache.model": "on"}, memory="32G")


def _stack_trials(scale: Scale) -> dict[Key, Trial]:
    subjects = scale.programs() if scale.suite else [*scale.programs(), _FIBONACCI]
    return each_under_each(subjects, {"split": machine("none", {"kernel.stack": "split"})})


def _stacks(results: Results) -> Findings:
    costs = {name: overhead(results[name, "split"], "split_stacks") for name in results.programs}
    usual = [cost for name, cost in costs.items() if name != _FIBONACCI.name]
    calling = [cost for cost in usual if cost >= 0.001]
    control = Control(
        "After inlining, many of these programs make almost no calls.",
        "over those that pay at least 0.1%",
        mean(calling) if calling else None,
    )
    claims = [
        Claim(
            "Split stacks, on average",
            about(0.02),
            mean(usual),
            False,
            Trend("Is it under 5%?", mean(usual) < 0.05),
            [control],
        ),
        Claim(
            "Programs that they slow by under 1%",
            in_words("most", over(0.5)),
            mean(cost < 0.01 for cost in usual),
            False,
        ),
        Claim("Split stacks, on Fibonacci", about(0.15), costs.get(_FIBONACCI.name), False),
    ]
    rows = {name: [cost] for name, cost in costs.items()}
    return Findings({"overhead*": PERCENT}, rows, ["overhead*"], "overhead", claims)


def _array_trials(scale: Scale) -> dict[Key, Trial]:
    reads = scale.pick(1 << 20, 1 << 24)
    # 1 GB is as deep a tree as 4 GB, and as far beyond the caches and the TLBs.
    sizes = _KILOBYTES | {"4 GB": scale.pick(1 << 20, 4 << 20)}
    subjects = {
        (f"{order}, {size}", how): probe("arrays", kilobytes, how, order, reads)
        for order in ("linear", "strided")
        for size, kilobytes in sizes.items()
        for how in ("flat", "naive", "iterator")
    }
    for how in ("flat", "naive"):
        subjects["GUPS", how] = probe("arrays", scale.pick(1, 16) << 20, how, "random", reads)
        subjects["red-black tree", how] = workload("rbtree", scale.pick(100_000, 2_000_000))
    subjects["options", "flat"] = probe("pricing", scale.pick(100_000, 2_000_000), "flat")
    subjects["options", "iterator"] = probe("pricing", scale.pick(100_000, 2_000_000), "tree")
    return {
        key: Trial(subject, _VIRTUAL if key[1] == "flat" else _PHYSICAL)
        for key, subject in subjects.items()
    }


def _time(stats: Stats, left_out: str | None) -> int:
    cycles = stats["kernel"]["cycles"]
    return ideal_cycles(stats["kernel"]) + int(cycles["protection"] - cycles.get(left_out, 0))


def _arrays(results: Results) -> Findings:
    def slowdown(name: str, how: str, left_out: str | None = None) -> float:
        return ratio(_time(results[name, how], left_out), _time(results[name, "flat"], left_out))

    def controls(name: str, how: str, base: int = 0) -> list[Control]:
        return [
            Control(cause, f"without the program's {part.replace('_', ' ')}", figure - base)
            for part, cause in _HIDDEN.items()
            if (figure := slowdown(name, how, part))
        ]

    def claim(name: str, how: str, published: float) -> Claim:
        figure = slowdown(name, how)
        is_slower = published >= 1
        trend = Trend(f"Is it {'slower' if is_slower else 'faster'}?", (figure > 1) == is_slower)
        is_level = abs(published - 1) < 0.1  # which has no direction
        text = f"Scanning a tree: {name}, {how}"
        stated = about(published, form=TIMES)
        return Claim(text, stated, figure, False, None if is_level else trend, controls(name, how))

    tree_saving = 1 - slowdown("red-black tree", "naive")
    claims = [
        *(
            claim(f"{order}, {size}", how, published)
            for (order, how), row in _TABLE_2.items()
            for size, published in zip(_KILOBYTES, row, strict=True)
        ),
        Claim(
            "GUPS on a tree, at 16 GB",
            in_words("faster than an array", under(1, TIMES)),
            slowdown("GUPS", "naive"),
            False,
        ),
        Claim(
            "Time that a red-black tree saves",
            about(0.5),
            tree_saving,
            False,
            Trend("Is over 5% saved?", tree_saving > 0.05),
        ),
        Claim(
            "Black-Scholes on a tree",
            under(0.03),
            slowdown("options", "iterator") - 1,
            False,
            controls=controls("options", "iterator", 1),
        ),
        untestable(
            "deepsjeng on a tree",
            "under 3%",
            "SPEC's program is not free, and we have none like it.",
        ),
    ]
    rows = {
        f"{name}, {how}": [slowdown(name, how)] for name, how in results.by_key if how != "flat"
    }
    column = "time, against an array under paging*"
    return Findings({column: TIMES}, rows, [column], "time, against an array under paging", claims)


EXPERIMENTS = (
    Experiment(
        "blocks-stacks",
        "Without virtual memory, Figure 3",
        "Each call checks for room, and a stack is a chain of 32 KB blocks.",
        _stack_trials,
        _stacks,
        takes_suite=True,
    ),
    Experiment(
        "blocks",
        "Without virtual memory, Table 2 and Figures 4 and 5",
        "Trees of 32 KB blocks run on physical memory, and arrays under paging, with the data "
        "caches on. Only access is timed, for 16M reads (1M if quick, in at most 1 GB). GUPS reads "
        "where the paper's updates, so that the host need not commit 16 GB.",
        _array_trials,
        _arrays,
    ),
)
