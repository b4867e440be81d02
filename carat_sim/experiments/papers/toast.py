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
from carat_sim.machine.pointers import PAGE

_BUFFERS = {"16 B": 16, "64 B": 64, "4 KB": 4 << 10, "64 KB": 64 << 10, "2 MB": 2 << 20}
_ENTRIES = {"64 B": 64, "512 B": 512, "2 KB": 2 << 10}
_READS = (50, 90, 99)
_LIBRARIES = {"capabilities": "capability", "MPK": "mpk"}
# The paper's baseline has an MMU too, so only these are the library's own.
_LIBRARYS_WORK = ("capability_refs", "capability_checks", "pkru_writes", "pkey_calls")
_WRAPPERS = (
    "We charge for the checks alone. The paper's wrappers are calls through a linked library, "
    "which also clean up each pointer, and a write to the PKRU stalls the pipeline."
)
_PLAIN_COPY = "The paper's baseline is a bare call of memcpy, and ours includes the loop around it."
_EACH_PAGE = "The paper's capabilities are for pages, and we check only a buffer's first."
_QUICK_WRITES = "In the paper a write has a fast path that needs no look-up, and here it has none."
_SKIP_LIST = (
    "A write in the paper's store allocates and copies a value through calls that each need a "
    "transition. Ours makes one transition for any operation."
)


def _under_both(subjects: Mapping[str, Subject]) -> dict[Key, Trial]:
    return {
        (name, library): Trial(subject, machine("toast", {"toast.protection": setting}))
        for name, subject in subjects.items()
        for library, setting in _LIBRARIES.items()
    }


def _work(stats: Stats) -> int:
    return sum(stats["kernel"]["protection_cycles"].get(each, 0) for each in _LIBRARYS_WORK)


def _overhead(stats: Stats) -> float:
    return ratio(_work(stats), ideal_cycles(stats["kernel"]))


def _rows(results: Results) -> dict[str, list[float]]:
    return {
        name: [_overhead(results[name, library]) for library in _LIBRARIES]
        for name in results.programs
    }


def _transitions(results: Results) -> Findings:
    def cost(library: str, sizes: tuple[str, ...]) -> float:
        return mean(_overhead(results[size, library]) for size in sizes)

    def claim(library: str, sizes: tuple[str, ...], low: float, high: float | None = None) -> Claim:
        """The paper gives small buffers a slowdown, and large ones an overhead."""
        base = int(low > 1)
        published = about(low, high, TIMES if base else SMALL_PERCENT)
        runs = {size: results[size, library] for size in sizes}
        bare = mean(
            ratio(_work(each), each["kernel"]["cycles"]["library"]) for each in runs.values()
        )
        controls = [Control(_PLAIN_COPY, "against the copying alone", base + bare)]
        if library == "capabilities" and not base:
            paged = mean(
                _overhead(each) * -(-_BUFFERS[size] // PAGE) for size, each in runs.items()
            )
            controls.append(Control(_EACH_PAGE, "with a check of each page", paged))
        what = "Time of a protected copy, against a plain one," if base else "Overhead of a copy"
        text, figure = (
            f"{what} with {library}, at {' and '.join(sizes)}",
            base + cost(library, sizes),
        )
        return Claim(text, published, figure, False, controls=controls, suspect=_WRAPPERS)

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
    cheap, dear, spread = cost("capabilities", small), cost("MPK", small), cost("MPK", large)
    lesson = (
        "Crossing into a device's domain has a fixed price, so it hurts only small accesses. A "
        f"copy of 16 to 64 bytes takes {1 + cheap:.1f} times as long with capabilities and "
        f"{1 + dear:.1f} with MPK, and a large one pays at most {spread:.1%}."
    )
    lessons = [(spread < 0.1 < cheap < dear, lesson)]
    forms = dict.fromkeys(columns, SMALL_PERCENT)
    return Findings(forms, _rows(results), columns, "overhead", claims, lessons)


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
            "Overhead of the shared log, with capabilities",
            about(0.022, 0.025),
            log,
            False,
            Trend("Is it under 10%?", log < 0.1),
            suspect="Our log has no network, whose time hides much of the paper's transitions.",
        ),
        Claim(
            "Overhead of the store with capabilities, at 99% reads",
            about(0.015),
            reading[0],
            False,
            Trend("Is it below MPK's?", reading[0] < reading[1]),
            suspect=_SKIP_LIST,
        ),
        Claim(
            "Overhead of the store with capabilities, at 50% reads",
            about(0.003),
            writing[0],
            False,
            Trend("Is it below that at 99%?", writing[0] < reading[0]),
            [Control(_QUICK_WRITES, "with a look-up only for the reads", writing[0] * 0.5)],
        ),
        Claim(
            "Overhead of the store with MPK, at 99% reads",
            about(0.11),
            reading[1],
            False,
            suspect=_SKIP_LIST,
        ),
        Claim(
            "Overhead of the store with MPK, at 50% reads",
            about(0.373),
            writing[1],
            False,
            Trend("Is it above that at 99%?", writing[1] > reading[1]),
            suspect=_SKIP_LIST,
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
        "Another domain's memcpy is called 200 times, with two of its pointers. The overhead is "
        "the library's own work.",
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
