"""One program under several back ends: whether they agree, what each costs, and what it catches."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from carat_sim.compiler.program import Program
from carat_sim.config import Config, choose
from carat_sim.errors import CaratSimError
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.protection.registry import backend_named
from carat_sim.simulator import setup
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
)
_SWEEPABLE_OPTIONS: dict[str, type] = {
    "memory": str, "move_every": int, "move_unit": str, "move_policy": str, "seed": int,
}  # fmt: skip
_CACHES = ("tlb", "tlb2", "pwc", "sidecar", "plb", "avc", "bitmap")

Row = dict[str, Any]


@dataclass(frozen=True)
class Variant:
    label: str
    config: Config


@dataclass(frozen=True)
class Workload:
    programs: tuple[Program, ...]  # the first, and any that run beside it
    args: tuple[str, ...] = ()
    stdin: bytes = b""


def variants(
    base: Config, backends: Sequence[str], sweeps: Mapping[str, Sequence[str]]
) -> list[Variant]:
    """Each back end's usual variants, times each swept value. What the user set is not varied."""
    found = {}
    fixed = {key.lower() for key in (*base.settings, *sweeps)}
    for name in backends:
        backend = backend_named(name)
        own = {each.key for each in (*backend.settings, *setup.COMMON_SETTINGS)}
        for usual, values in product(backend.variants, product(*sweeps.values())):
            config, shown = (
                replace(base, backend=name),
                {k: v for k, v in usual.items() if k not in fixed},
            )
            for key, value in zip(sweeps, values, strict=True):
                if (option := key.lower().replace("-", "_")) in _SWEEPABLE_OPTIONS:
                    config = replace(config, **{option: _option(option, value)})
                else:
                    config = replace(config, settings={**config.settings, key: value})
                if option in _SWEEPABLE_OPTIONS or key.lower() in own:
                    shown[key] = value
            chosen = {key: value for key, value in usual.items() if key not in fixed}
            config = setup.checked(replace(config, settings={**config.settings, **chosen}))
            setup.settings_of(config)  # a mistake is refused now, not once in each run
            words = (f"{k}={v}" if k in sweeps else v for k, v in shown.items())
            found[" ".join((backend.name, *words))] = config
    return [Variant(*each) for each in found.items()]


def _option(name: str, value: str) -> Any:
    if _SWEEPABLE_OPTIONS[name] is int and not value.isdecimal():
        choose(f"{name} value", value, ["a whole number"])
    return _SWEEPABLE_OPTIONS[name](value)


def measure(workload: Workload, variant: Variant) -> Row:
    row: Row = {"variant": variant.label, "backend": variant.config.backend}
    config = replace(variant.config, settings={**variant.config.settings, "mount.writes": "memory"})
    try:
        simulator = Simulator(
            workload.programs[0], config, args=workload.args, stdin=workload.stdin
        )
        for other in workload.programs[1:]:
            simulator.spawn(other)
        simulator.run()
    except CaratSimError as error:
        return row | {"error": str(error)}
    stats = simulator.stats()
    counters, cycles, forks = stats["protection"], stats["cycles"], stats["forks"]
    work = cycles["instructions"] + cycles["library"] or 1
    references = stats["loads"] + stats["stores"] + stats["library_words"] or 1
    caches = (prefix + cache for prefix in ("", "accelerator_") for cache in _CACHES)
    return row | {
        "error": None,
        "exit_status": stats["exit_status"],
        "output_sha256": hashlib.sha256(simulator.output).hexdigest(),
        "fault": stats["fault"],
        "extra_references": counters.get("table_refs", 0) / references,
        "table_bytes": counters.get("table_bytes", 0),
        "miss_rates": {
            cache: counters.get(f"{cache}_misses", 0) / lookups
            for cache in caches
            if (lookups := counters.get(f"{cache}_lookups"))
        },
        "modelled_overhead": {cause: cycles[cause] / work for cause in CAUSES},
        "modelled_energy_pj": stats["energy"]["total"],
        "moves": stats["moves"]["done"],
        "modelled_cycles_per_move": cycles["moves"] // (stats["moves"]["done"] or 1),
        "forks": forks["done"],
        "bytes_copied_per_fork": forks["bytes_copied"] // (forks["done"] or 1),
        "modelled_cycles_per_fork": cycles["forks"] // (forks["done"] or 1),
        "stats": stats,
    }


def compare(
    workload: Workload,
    chosen: Sequence[Variant],
    progress: Callable[[], object] = int,
    scheduler: str | None = None,
) -> dict[str, Any]:
    # A copy leaves behind what a program has cached, which cannot be sent to another process.
    workload = replace(workload, programs=tuple(map(replace, workload.programs)))
    results = run_jobs(partial(measure, workload), chosen, scheduler, lambda *_: progress())
    rows = [
        {"variant": each.label, "backend": each.config.backend, "error": result.reason}
        if isinstance(result, Failure)
        else result
        for each, result in zip(chosen, results, strict=True)
    ]
    # A run that caught a bug stopped early, so only the others can be held to one output.
    clean = [row for row in rows if not row["error"] and not row["fault"]]
    outcomes = Counter((row["output_sha256"], row["exit_status"]) for row in clean)
    usual = max(outcomes, key=outcomes.__getitem__, default=None)
    differing = [r["variant"] for r in clean if (r["output_sha256"], r["exit_status"]) != usual]
    return {
        "format": FORMAT,
        "program": workload.programs[0].name,
        "agree": not differing,
        "differing": differing,
        "runs": rows,
    }
