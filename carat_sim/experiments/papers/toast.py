"""ToAST: what a transition between protection domains costs, alone and in applications."""

from __future__ import annotations

from collections.abc import Mapping

from carat_sim.experiments.claims import (
    PERCENT,
    SMALL_PERCENT,
    TIMES,
    Claim,
    Control,
    Experiment,
    Findings,
    Trend,
    about,
    untestable,
)
from carat_sim.experiments.measures import Results, ideal_cycles, mean, ratio
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.suites import Subject, probe
from carat_sim.experiments.trials import Key, Stats, Trial, machine

_BUFFERS = {"16 B": 16, "64 B": 64, "4 KB": 4 << 10, "64 KB": 64 << 10, "2 MB": 2 << 20}
_ENTRIES = {"64 B": 64, "512 B": 512, "2 KB": 2 << 10}
_READS = (50, 90, 99)
_LIBRARIES = {"capabilities": "capability", "MPK": "mpk"}
# The paper's baseline has an MMU too, so only these are the library's own.
_LIBRARYS_WORK = ("capability_refs", "capability_checks", "pkru_writes", "pkey_calls")
_WIDE_COPY = 8  # 8-byte words that a vector copy reads or writes in a cycle


def _under_both(subjects: Mapping[str, Subject]) -> dict[Key, Trial]:
    return {
        (name, library): Trial(subject, machine("toast", {"toast.protection": setting}))
        for name, subject in subjects.items()
        for library, setting in _LIBRARIES.items()
    }


def _overhead(stats: Stats, words_a_cycle: int = 1) -> float:
    kernel = stats["kernel"]
    work = sum(kernel["protection_cycles"].get(each, 0) for each in _LIBRARYS_WORK)
    copying = kernel["cycles"]["library"]
    return ratio(work, ideal_cycles(kernel) - copying + copying / words_a_cycle)


def _rows(results: Results) -> dict[str, list[float]]:
    return {
        name: [_overhead(results[name, library]) for library in _LIBRARIES]
        for name in results.programs
    }


def _transitions(results: Results) -> Findings:
    def cost(library: str, sizes: tuple[str, ...], words_a_cycle: int = 1) -> float:
        return mean(_overhead(results[size, library], words_a_cycle) for size in sizes)

    def claim(library: str, sizes: tuple[str, ...], low: float, high: float | None = None) -> Claim:
        """The paper gives small buffers a slowdown, and large ones an overhead."""
        base = int(low > 1)
        published = about(low, high, TIMES if base else SMALL_PERCENT)
        cause = "A copy costs a cycle for each word here, where a real one moves a whole line."
        control = Control(cause, "at a line a cycle", base + cost(library, sizes, _WIDE_COPY))
        text = f"With {library}, at {' and '.join(sizes)}"
        return Claim(text, published, base + cost(library, sizes), False, controls=[control])

    small, large = ("16 B", "64 B"), ("64 KB", "2 MB")
    claims = [
        claim("capabilities", small, 4.46, 4.81),
        claim("MPK", small, 8.69, 9.85),
        claim("capabilities", ("4 KB",), 0.41),
        claim("MPK", ("4 KB",), 0.60),
        claim("capabilities", large, 0.01, 0.07),
        claim("MPK", large, 0.01, 0.07),
    ]
    columns = [f"{each}*" for each in _LIBRARIES]
    return Findings(
        dict.fromkeys(columns, SMALL_PERCENT), _rows(results), columns, "overhead", claims
    )


def _application_trials(scale: Scale) -> dict[Key, Trial]:
    keys = scale.pick(20_000, 500_000)
    subjects = {f"log, {name}": probe("log", size) for name, size in _ENTRIES.items()}
    return _under_both(subjects | {f"store, {n}% reads": probe("store", keys, n) for n in _READS})


def _applications(results: Results) -> Findings:
    rows = _rows(results)
    log = mean(rows[f"log, {name}"][0] for name in _ENTRIES)
    writing, reading = rows["store, 50% reads"], rows["store, 99% reads"]
    claims = [
        Claim(
            "The shared log, with capabilities",
            about(0.022, 0.025),
            log,
            False,
            Trend("Is it under 10%?", log < 0.1),
        ),
        Claim(
            "The store with capabilities, at 99% reads",
            about(0.015),
            reading[0],
            False,
            Trend("Is it below MPK's?", reading[0] < reading[1]),
        ),
        Claim(
            "The store with capabilities, at 50% reads",
            about(0.003),
            writing[0],
            False,
            Trend("Is it below that at 99%?", writing[0] < reading[0]),
        ),
        Claim("The store with MPK, at 99% reads", about(0.11), reading[1], False),
        Claim(
            "The store with MPK, at 50% reads",
            about(0.373),
            writing[1],
            False,
            Trend("Is it above that at 99%?", writing[1] > reading[1]),
        ),
        untestable(
            "Speed against hand-written code for each device",
            "about the same",
            "It needs the real devices and their libraries.",
        ),
    ]
    columns = [f"{each}*" for each in _LIBRARIES]
    return Findings(dict.fromkeys(columns, PERCENT), rows, columns, "overhead", claims)


EXPERIMENTS = (
    Experiment(
        "toast-transitions",
        "ToAST, Figure 7",
        "A buffer is copied into another domain 200 times. The overhead is the library's own work.",
        lambda scale: _under_both({n: probe("transitions", size) for n, size in _BUFFERS.items()}),
        _transitions,
    ),
    Experiment(
        "toast-applications",
        "ToAST, Figures 8 and 9",
        "A log copies entries from one domain to a persistent one. A store keeps 500,000 keys "
        "(20,000 if quick, and 10M in the paper) in a skip list, with 128-byte values in a domain.",
        _application_trials,
        _applications,
    ),
)
