"""Without contiguous memory: split stacks, and arrays as trees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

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
_WIDTH = 4  # instructions that a real core can start in a cycle
_SLACK = (
    "A real core has slots to spare while it waits for each sum, so a few more instructions take "
    "no time. Here each takes a cycle."
)
_WALKS = (
    "What a walk or a miss costs depends on the paper's own machine, whose figures it does not "
    "give."
)
_SERIAL_GUPS, _NO_OVERLAP = "GUPS, with no overlap", {"cache.overlap": 1, "cache.walkers": 1}
_DESCENT = (
    "Our model takes the loop down a tree for a chase, so none of its misses overlap, while the "
    "array's do. A real core overlaps both."
)
_VIRTUAL = machine("paging", {"cache.model": "on", "paging.mapping": "eager"}, memory="32G")
_PHYSICAL = machine("none", {"cache.model": "on"}, memory="32G")


def _stack_trials(scale: Scale) -> dict[Key, Trial]:
    subjects = scale.programs() if scale.suite else [*scale.programs(), _FIBONACCI]
    split = machine("none", {"kernel.stack": "split"})
    whole = [replace(each, cflags=(*each.cflags, "-fno-inline")) for each in scale.programs()]
    return each_under_each(subjects, {"split": split}) | each_under_each(
        whole, {"not inlined": split}
    )


def _stacks(results: Results) -> Findings:
    costs = {name: overhead(results[name, "split"], "split_stacks") for name in results.programs}
    usual = [cost for name, cost in costs.items() if name != _FIBONACCI.name]
    uninlined = [overhead(each, "split_stacks") for each in results.under("not inlined")]
    control = Control(
        "After inlining, many of these programs make almost no calls.",
        "with -fno-inline",
        mean(uninlined),
    )
    claims = [
        Claim(
            "Overhead of split stacks, on average",
            about(0.02),
            mean(usual),
            False,
            Trend("Is it under 5%?", mean(usual) < 0.05),
            [control],
        ),
        Claim(
            "Share of programs that they slow by under 1%",
            in_words("most", over(0.5)),
            mean(cost < 0.01 for cost in usual),
            False,
        ),
        Claim(
            "Overhead of split stacks, on Fibonacci", about(0.15), costs.get(_FIBONACCI.name), False
        ),
    ]
    rows = {name: [cost] for name, cost in costs.items()}
    lesson = (
        f"A stack need not be contiguous: a check at each call costs {mean(usual):.1%} on average."
    )
    lessons = [(mean(usual) < 0.05, lesson)]
    return Findings({"overhead*": PERCENT}, rows, ["overhead*"], "overhead", claims, lessons)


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
    trials = {
        key: Trial(subject, _VIRTUAL if key[1] == "flat" else _PHYSICAL)
        for key, subject in subjects.items()
    }
    for how in ("flat", "naive"):
        usual = trials["GUPS", how]
        config = replace(usual.config, settings={**usual.config.settings, **_NO_OVERLAP})
        trials[_SERIAL_GUPS, how] = replace(usual, config=config)
    return trials


def _time(stats: Stats, width: int) -> float:
    """With this many instructions a cycle."""
    kernel = stats["kernel"]
    instructions, protection = kernel["cycles"]["instructions"], kernel["cycles"]["protection"]
    return float(ideal_cycles(kernel) - instructions + instructions / width + protection)


def _arrays(results: Results) -> Findings:
    def slowdown(name: str, how: str, width: int = 1) -> float:
        return ratio(*(_time(results[name, each], width) for each in (how, "flat")))

    def controls(name: str, how: str, figure: Callable[[float], float] = float) -> list[Control]:
        wide = "A real core starts several instructions in a cycle, and here it starts one."
        return [Control(wide, f"at {_WIDTH} a cycle", figure(slowdown(name, how, _WIDTH)))]

    def claim(name: str, how: str, published: float) -> Claim:
        figure = slowdown(name, how)
        is_slower = published >= 1
        trend = Trend(f"Is it {'slower' if is_slower else 'faster'}?", (figure > 1) == is_slower)
        is_level = abs(published - 1) < 0.1  # which has no direction
        text = f"Time to scan a tree, against an array: {name}, {how}"
        stated = about(published, form=TIMES)
        suspect = _SLACK if figure > published else _WALKS
        direction = None if is_level else trend
        return Claim(text, stated, figure, False, direction, controls(name, how), suspect=suspect)

    tree_saving = 1 - slowdown("red-black tree", "naive")
    claims = [
        *(
            claim(f"{order}, {size}", how, published)
            for (order, how), row in _TABLE_2.items()
            for size, published in zip(_KILOBYTES, row, strict=True)
        ),
        Claim(
            "Time of GUPS on a tree, against an array, at 16 GB",
            in_words("faster than an array", under(1, TIMES)),
            slowdown("GUPS", "naive"),
            False,
            controls=[
                *controls("GUPS", "naive"),
                Control(_DESCENT, "with no overlap for either", slowdown(_SERIAL_GUPS, "naive")),
            ],
            suspect=_WALKS,
        ),
        Claim(
            "Time that a red-black tree saves without paging",
            about(0.5),
            tree_saving,
            False,
            Trend("Is over 5% saved?", tree_saving > 0.05),
            controls("red-black tree", "naive", lambda figure: 1 - figure),
            suspect=_WALKS,
        ),
        Claim(
            "Overhead of Black-Scholes on a tree",
            under(0.03),
            slowdown("options", "iterator") - 1,
            False,
            controls=controls("options", "iterator", lambda figure: figure - 1),
            suspect=_SLACK,
        ),
        untestable(
            "Overhead of deepsjeng on a tree",
            "under 3%",
            "SPEC's program is not free, and we have none like it.",
        ),
    ]
    rows = {
        f"{name}, {how}": [slowdown(name, how)] for name, how in results.by_key if how != "flat"
    }
    column = "time, against an array under paging*"
    naive, iterated = (slowdown("linear, 4 GB", each) for each in ("naive", "iterator"))
    lesson = (
        "An array can be a tree of small blocks. Finding each element from the root makes a scan "
        f"take {naive:.1f} times as long as under paging; keeping hold of the leaf, {iterated:.1f} "
        "times."
    )
    lessons = [(iterated < naive, lesson)]
    return Findings({column: TIMES}, rows, [column], column.rstrip("*"), claims, lessons)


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
