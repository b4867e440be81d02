"""Programs under several back ends: whether they agree, what each costs, and what it catches."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import product
from statistics import median_low
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import RUN_OPTIONS, Config, Setting, as_option, parse_size, with_choices
from carat_sim.errors import CaratSimError
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.experiments.measures import count, ideal_cycles, ratio, references
from carat_sim.experiments.trials import Stats
from carat_sim.hardware.backend import ACCELERATOR, Backend
from carat_sim.machine.events import Event
from carat_sim.reports.timing import IDEAL
from carat_sim.schemes.registry import backend_named
from carat_sim.simulator import setup
from carat_sim.simulator.setup import for_comparing
from carat_sim.simulator.simulator import Simulator

FORMAT = 1
CAUSES = (
    "protection",
    "tracking",
    "page_faults",
    "moves",
    "swap",
    "cache_misses",
    "devices",
    "split_stacks",
    "forks",
    "own_work",
)
_CACHES = ("tlb", "tlb2", "pwc", "nested_tlb", "sidecar", "plb", "avc", "bitmap")

_FOR_THE_CHECKER = {"check.memory": "warn", "kernel.replacement": "sweep", "cache.model": "off"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Variant:
    scheme: str  # the back end, and which of its usual variants
    swept: Mapping[str, str]  # only the keys that it has
    config: Config

    @property
    def label(self) -> str:
        return " ".join([self.scheme, *(f"{key}={value}" for key, value in self.swept.items())])


@dataclass(frozen=True)
class Workload:
    name: str
    programs: tuple[Program, ...]  # the first, and any that run beside it
    args: tuple[str, ...] = ()
    stdin: bytes = b""
    phase: str | None = None  # the only part of it that is measured


def variants(
    base: Config, backends: Sequence[str], sweeps: Mapping[str, Sequence[str]]
) -> list[Variant]:
    """Each back end's usual variants, times each swept value. What the user set is not varied.

    A setting goes to each back end that knows it.
    """
    found: dict[object, Variant] = {}
    fixed = {key.lower() for key in (*base.settings, *sweeps)}
    if "machine.page" in fixed:  # the usual large pages are those of a machine with 4 KB ones
        fixed.add("paging.page")
    if "memory" in sweeps and "kernel.swap" not in fixed:  # or swap would shrink with the memory
        swap = 2 * max(parse_size(each) for each in sweeps["memory"])
        base = replace(base, settings={**base.settings, "kernel.swap": str(swap)})
    kinds = {name: backend_named(name) for name in backends}
    for name, backend in kinds.items():
        others = {key for key in fixed if any(_declared(each, key) for each in kinds.values())}
        others = {key for key in others if not _declared(backend, key)}
        for usual, values in product(backend.variants, product(*sweeps.values())):
            chosen = {key: value for key, value in usual.items() if key not in fixed}
            swept = dict(zip(sweeps, values, strict=True))
            given = {
                key: value for key, value in base.settings.items() if key.lower() not in others
            }
            choices = {key: value for key, value in (swept | chosen).items() if key not in others}
            config = _with(replace(base, backend=name, settings=given), choices)
            own = {key: value for key, value in swept.items() if _has(backend, key)}
            variant = Variant(" ".join([backend.name, *chosen.values()]), own, config)
            # What the user has set can make two of the usual variants the same.
            values_used = setup.settings_of(config).written()
            varied = (values_used[key] for each in backend.variants for key in each)
            found.setdefault((name, *own.items(), *varied), variant)
    return list(found.values())


def _declared(backend: type[Backend], key: str) -> Setting | None:
    settings = (*backend.all_settings(), *setup.COMMON_SETTINGS)
    return next((each for each in settings if fnmatchcase(key.lower(), each.key)), None)


def _has(backend: type[Backend], key: str) -> bool:
    return as_option(key) in RUN_OPTIONS or _declared(backend, key) is not None


def _with(config: Config, choices: Mapping[str, str]) -> Config:
    config = with_choices(config, choices)
    setup.settings_of(config)  # a mistake is refused now, not once in each run
    return setup.checked(config)


def _plain(variant: Variant, key: str) -> int | str:
    """A swept value as a number, if it is one: 64K is 65536."""
    value = variant.swept[key]
    setting = _declared(backend_named(variant.config.backend), key)
    if as_option(key) == "memory" or (setting and setting.kind == "size"):
        return parse_size(value)
    return int(value) if value.isdecimal() else value


class _Upkeep:
    """The cycles that moves and forks cost the back end: shootdowns, and updates of its tables."""

    def __init__(self) -> None:
        self.moves = self.forks = 0
        self._causes: dict[int, str] = {}  # of the moves under way

    def __call__(self, event: Event) -> None:
        facts = event.data
        if facts["phase"] == "request":
            self._causes[facts["move"]] = facts["cause"]
        elif facts["phase"] == "resume":
            cause = self._causes.pop(facts["move"])
            cycles = facts.get("modelled_cycles", {}).get("protection", 0)
            if cause == "fork":
                self.forks += cycles
            elif not cause.startswith("swap"):
                self.moves += cycles


def measure(job: tuple[Workload, Variant]) -> Row:
    workload, config = job[0], job[1].config
    config = for_comparing(config)
    first, *others = workload.programs
    try:
        simulator = Simulator(first, config, args=workload.args, stdin=workload.stdin)
        simulator.subscribe(upkeep := _Upkeep(), "move")
        for other in others:
            simulator.spawn(other)
        simulator.run()
        stats = simulator.stats(workload.phase)
    except CaratSimError as error:
        return {"error": str(error)}
    counters, cycles, forks = stats["protection"], stats["cycles"], stats["forks"]
    caches = [prefix + cache for prefix in ("", ACCELERATOR) for cache in _CACHES]
    caches += (each.removesuffix("_misses") for each in counters if each.endswith("_misses"))
    backend, settings = setup.backend_of(config), setup.settings_of(config)
    wants_large = bool(_declared(backend, "paging.page")) and settings["paging.page"] != "4K"
    tracking_bytes = stats["tracking"]["bytes"] if stats["tracking"]["is_charged"] else 0
    return {
        "error": None,
        "exit_status": stats["exit_status"],
        "output_sha256": hashlib.sha256(simulator.output).hexdigest(),
        "fault": stats["fault"],
        "fault_instruction": next((each.instruction for each in simulator.faults), None),
        "findings": [dict(e) | {"instruction": e.first.instruction} for e in simulator.findings],
        "extra_references": ratio(count(stats, "table_refs"), references(stats)),
        "table_bytes": count(stats, "table_bytes") + tracking_bytes,
        "tracking_bytes": tracking_bytes,
        "miss_rates": {
            cache: count(stats, f"{cache}_misses") / lookups
            for cache in caches
            if (lookups := counters.get(f"{cache}_lookups"))
        },
        "translates": backend.moves_by != "patching",
        "had_no_large_page": wants_large and not simulator.stats()["paging"]["large_pages"],
        "page_faults": stats["paging"]["page_faults"] or stats["swap"]["ins"],
        "modelled_cycles": cycles["total"],
        "modelled_energy_pj": stats["energy"]["total"],
        "moves": stats["moves"]["done"],
        "modelled_cycles_per_move": (cycles["moves"] + upkeep.moves)
        // (stats["moves"]["done"] or 1),
        "forks": forks["done"],
        "bytes_copied_per_fork": forks["bytes_copied"] // (forks["done"] or 1),
        "modelled_cycles_per_fork": (cycles["forks"] + upkeep.forks) // (forks["done"] or 1),
        "stats": stats,
    }


def _set_overheads(rows: list[Row]) -> None:
    """A program has one baseline, or a run that saves it work would look dear."""
    measured = [row for row in rows if not row["error"]]
    finished = [row for row in measured if row["finished"]] or measured
    plain = [row for row in finished if row["backend"] == "none"] or finished
    baseline = median_low([ideal_cycles(row["stats"]) for row in plain] or [0])
    for row in measured:
        own = baseline if row["finished"] else ideal_cycles(row["stats"])  # it did only a part
        row["baseline_cycles"], row["modelled_overhead"] = own, _overheads(row["stats"], own)


def _overheads(stats: Stats, baseline: int) -> dict[str, float]:
    """Beyond the ideal machine, which has the program's own misses and its devices' time."""
    extra = {cause: 0 if cause in IDEAL else stats["cycles"].get(cause, 0) for cause in CAUSES}
    extra["own_work"] = ideal_cycles(stats) - baseline
    extra["cache_misses"] = stats["protection_cycles"].get("table_misses", 0)
    extra["protection"] -= extra["cache_misses"]
    return {cause: ratio(cycles, baseline) for cause, cycles in extra.items()}


def compare(
    name: str,
    workloads: Sequence[Workload],
    chosen: Sequence[Variant],
    progress: Callable[[], object] = int,
    scheduler: str | None = None,
) -> dict[str, Any]:
    # A copy leaves behind what a program has cached, which cannot be sent to another process.
    copies = [replace(each, programs=tuple(map(replace, each.programs))) for each in workloads]
    jobs = list(product(copies, chosen))
    checkers = ((replace(each, phase=None), _checker_for(each, chosen[0])) for each in copies)
    checks = [(workload, checker) for workload, checker in checkers if checker]
    results = run_jobs(measure, checks + jobs, scheduler, lambda *_: progress())
    findings: dict[str, list[Row]] = {
        workload.name: [] if isinstance(result, Failure) else result.get("findings", [])
        for (workload, _), result in zip(checks, results, strict=False)
    }
    rows = [
        {
            "variant": variant.label,
            "backend": variant.config.backend,
            **({"error": result.reason} if isinstance(result, Failure) else result),
            "program": workload.name,
            "scheme": variant.scheme,
            "swept": {key: _plain(variant, key) for key in variant.swept},
        }
        for (workload, variant), result in zip(jobs, results[len(checks) :], strict=True)
    ]
    _mark_finished(rows)
    for row in rows:
        row.pop("findings", None)
        row["verdict"] = _verdict(row, bugs_in(findings.get(row["program"], [])))
    for each in workloads:
        _set_overheads([row for row in rows if row["program"] == each.name])
    differing = [
        row["variant"] if len(workloads) == 1 else f"{each.name} under {row['variant']}"
        for each in workloads
        for row in _differing([row for row in rows if row["program"] == each.name])
    ]
    return {
        "format": FORMAT,
        "program": name,
        "agree": not differing,
        "differing": differing,
        "findings": findings,
        "runs": rows,
    }


def _checker_for(workload: Workload, like: Variant) -> Variant | None:
    """The truth comes from one more run, with no protection to cut it short."""
    config = setup.for_program(like.config, workload.programs[0])
    if setup.settings_of(config)["check.memory"] == "off":
        return None
    common = {k: v for k, v in config.settings.items() if _declared(backend_named("none"), k)}
    config = replace(config, backend="none", move_every=None, settings=common | _FOR_THE_CHECKER)
    return Variant("checker", {}, config)


def bugs_in(findings: list[Row]) -> list[Row]:
    """A leak is no business of a protection scheme's."""
    return [each for each in findings if each["kind"] != "leak"]


def _verdict(row: Row, bugs: list[Row]) -> str | None:
    """What a scheme made of the program's first bug."""
    if not bugs or row["error"]:
        return None
    if not row["fault"] or row["fault"]["kind"] == "steps":
        return "noticed nothing"
    bug, fault = bugs[0], row["fault"]
    is_there = row["fault_instruction"] == bug["instruction"]
    is_there |= (fault["file"], fault["line"]) == (bug["file"], bug["line"]) and bug["count"] == 1
    return "stopped it" if is_there else "crashed later"


def is_clean(row: Row) -> bool:
    return not row["error"] and not row["fault"]


def _mark_finished(rows: list[Row]) -> None:
    """A program can also give up by itself, as when `malloc` fails, and so look cheap."""
    can_succeed = {row["program"] for row in rows if is_clean(row) and not row["exit_status"]}
    for row in rows:
        gave_up = row["program"] in can_succeed and row.get("exit_status")
        row["finished"] = is_clean(row) and not gave_up


def _differing(rows: list[Row]) -> list[Row]:
    """A run that caught a bug stopped early, so only the others can be held to one output."""
    clean = list(filter(is_clean, rows))
    outcomes = Counter((row["output_sha256"], row["exit_status"]) for row in clean)
    usual = max(outcomes, key=outcomes.__getitem__, default=None)
    return [row for row in clean if (row["output_sha256"], row["exit_status"]) != usual]
