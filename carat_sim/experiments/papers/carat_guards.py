"""CARAT's guards: how many the compiler leaves, and what those cost."""

from __future__ import annotations

from dataclasses import replace

from carat_sim.experiments.claims import (
    PERCENT,
    TIMES,
    Claim,
    Control,
    Experiment,
    Figure,
    Findings,
    Trend,
    about,
    in_words,
    over,
    share,
)
from carat_sim.experiments.measures import (
    Results,
    mean,
    mean_overhead,
    overhead,
    ratio,
)
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.suites import probe
from carat_sim.experiments.trials import Key, Stats, Trial, each_under_each, machine

_FATES = ("untouched", "hoisted", "merged", "removed")
_ONE_REGION = {"carat.regions": "single", "carat.tracking": "paper"}
_AS_THE_PAPER = {"carat.order": "paper"}
_REGIONS = (1, 16, 256, 4096, 65536)
_FORMS, _ORDERS = ("search", "if-tree"), ("random", "strided")


def _guard_trials(scale: Scale) -> dict[Key, Trial]:
    variants = {
        "plain": machine("carat", _ONE_REGION),
        "MPX": machine("carat", _ONE_REGION | {"carat.guard": "mpx"}),
        "unoptimised": machine("carat", _ONE_REGION | {"carat.opts": "none"}),
    }
    trials = each_under_each(scale.programs(), variants)
    # The fates are static, so these need not run.
    counted = machine("carat", _AS_THE_PAPER, max_steps=0)
    trials |= each_under_each(scale.programs(), {"counted": counted})
    for level in ("0", "g"):
        subjects = [replace(each, optimize=level) for each in scale.programs()]
        trials |= each_under_each(subjects, {f"-O{level}": counted})
    return trials


def _fate(stats: Stats, fate: str) -> float:
    guards = stats["guards"]
    wanted = guards["injected"] - guards["removed"] if fate == "remaining" else guards[fate]
    return ratio(wanted, guards["injected"])


def _fate_claim(results: Results, text: str, fate: str, published: float) -> Claim:
    cause = "It depends on what clang has done first, and -O2 has removed most repeated accesses."
    controls = [
        Control(cause, f"at {level}", mean(_fate(each, fate) for each in results.under(level)))
        for level in ("-O0", "-Og")
    ]
    runs = results.under("counted")
    larger = sorted(runs, key=lambda each: each["guards"]["injected"])[-max(len(runs) // 4, 1) :]
    cause = "Our programs are small, and a larger one has more code outside its tight loops."
    controls.append(
        Control(cause, "over the largest quarter", mean(_fate(e, fate) for e in larger))
    )
    measured = mean(_fate(each, fate) for each in runs)
    return Claim(text, share(published), measured, controls=controls)


def _guards(results: Results) -> Findings:
    overheads = {
        variant: [overhead(each) for each in results.kernels(variant)]
        for variant in ("unoptimised", "plain", "MPX")
    }
    unoptimised, plain, mpx = map(mean_overhead, overheads.values())
    low = mean(each < 0.25 for each in overheads["plain"])
    rows = {
        name: [
            results[name, "counted"]["guards"]["injected"],
            *(_fate(results[name, "counted"], fate) for fate in _FATES),
            *(each[place] for each in overheads.values()),
        ]
        for place, name in enumerate(results.programs)
    }
    costs = [f"{variant}*" for variant in overheads]
    claims = [
        _fate_claim(results, "Share of guards that remain", "remaining", 0.587),
        _fate_claim(results, "Share of guards left untouched", "untouched", 0.331),
        _fate_claim(results, "Share of guards hoisted", "hoisted", 0.113),
        _fate_claim(results, "Share of guards merged", "merged", 0.143),
        Claim(
            "Overhead of guards, with MPX",
            about(0.059),
            mpx,
            False,
            Trend("Is it under 25%?", mpx < 0.25),
        ),
        Claim(
            "Share of programs whose plain guards cost under 25%",
            in_words("most", over(0.5)),
            low,
            False,
        ),
        Claim(
            "Overhead without CARAT's optimisations, against with",
            in_words("higher", over(1.5, TIMES)),
            ratio(unoptimised, plain),
            False,
        ),
    ]
    lesson = (
        f"A compiler can check every access cheaply. Checking each one costs {unoptimised:.0%}; "
        f"moving and removing checks leaves {plain:.0%}, and with one instruction for each, "
        f"{mpx:.0%}."
    )
    columns = {"guards": "{:,}"} | dict.fromkeys([*_FATES, *costs], PERCENT)
    lessons = [(mpx < plain < unoptimised, lesson)]
    return Findings(columns, rows, costs, "overhead of guards", claims, lessons)


def _fate_figure(text: str, fate: str) -> Figure:
    return Figure(text, PERCENT, lambda results, name: _fate(results[name, "counted"], fate))


def _region_trials(scale: Scale) -> dict[Key, Trial]:
    settings = {"carat.regions": "allocation", "cache.model": "on"}
    return {
        (f"blocks: {regions:,}", f"{form}, {order}"): Trial(
            probe("regions", regions, order), machine("carat", settings | {"carat.guard": form})
        )
        for regions in _REGIONS
        for form in _FORMS
        for order in _ORDERS
    }


def _regions(results: Results) -> Findings:
    def cost(blocks: str, variant: str) -> float:
        stats = results[blocks, variant]["kernel"]
        return ratio(stats["cycles"]["protection"], stats["guards"]["executed"])

    variants = [f"{form}, {order}" for form in _FORMS for order in _ORDERS]
    rows = {blocks: [cost(blocks, each) for each in variants] for blocks in results.programs}
    most = results.programs[-1]
    claims = [
        Claim(
            f"Cycles for a guard with random access, against strided, by {form}, in "
            f"{_REGIONS[-1]:,} regions",
            in_words("the worst case and the best", over(1.2, TIMES)),
            cost(most, f"{form}, random") / cost(most, f"{form}, strided"),
            is_exact=False,
        )
        for form in _FORMS
    ]
    columns = [f"{each}*" for each in variants]
    return Findings(
        dict.fromkeys(columns, "{:,.1f} cycles"), rows, columns, "cycles for each guard", claims
    )


EXPERIMENTS = (
    Experiment(
        "carat-guards",
        "CARAT, Table 1 and Figure 3",
        "A process has one region. The fates of guards are static shares, as a mean over the "
        "programs, with the passes in the paper's order: hoisting, merging, and then removal. "
        "A plain guard compares and branches; an unoptimised run keeps every guard.",
        _guard_trials,
        _guards,
        takes_suite=True,
        figures={
            "guards_remaining": _fate_figure("Share of guards that remain", "remaining"),
            "guards_untouched": _fate_figure("Share of guards left untouched", "untouched"),
            "guards_hoisted": _fate_figure("Share of guards hoisted", "hoisted"),
            "guards_merged": _fate_figure("Share of guards merged", "merged"),
        },
    ),
    Experiment(
        "carat-regions",
        "CARAT, Figure 4",
        "Cycles for each guard, with the data caches on, when every block is a region of its own.",
        _region_trials,
        _regions,
    ),
)
