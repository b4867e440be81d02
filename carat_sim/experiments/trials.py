"""One run of an experiment, described by plain values so that it can be sent away and resumed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from carat_sim import programs
from carat_sim.compiler.build import load
from carat_sim.config import Config
from carat_sim.errors import CaratSimError
from carat_sim.machine.events import Event
from carat_sim.machine.pointers import PAGE
from carat_sim.simulator.simulator import Simulator

Stats = dict[str, Any]
# Each runs for roughly a million instructions.
SIZES = {
    "hospital": 300, "field": 800, "rbtree": 1500, "hashtable": 16000, "gradient": 800, "fft": 4096,
    "options": 8000, "stencil": 4000, "bfs": 512, "pagerank": 512, "paths": 512, "filtering": 512,
    "churn": 2500, "compress": 20000,
}  # fmt: skip


@dataclass(frozen=True)
class Trial:
    program: str
    args: tuple[object, ...]
    config: Config

    @property
    def choices(self) -> dict[str, object]:
        """The options and settings that it gives."""
        usual = vars(Config())
        options = {k: v for k, v in vars(self.config).items() if v != usual[k] and k != "settings"}
        return {**options, **self.config.settings}

    def __str__(self) -> str:
        choices = (f"{key}={value}" for key, value in self.choices.items())
        return " ".join([self.program, *map(str, self.args), *choices])


def workload(
    name: str, quick: bool, settings: dict[str, object] | None = None, **options: Any
) -> Trial:
    size = SIZES[name] // 4 if quick else SIZES[name] * 4
    return Trial(f"workload:{name}", (size,), Config(settings=settings or {}, **options))


def carry_out(trial: Trial) -> Stats:
    """The run's statistics. `part` has those of its second thread's life alone, if it has one."""
    probe = programs.FOLDER / "probes" / f"{trial.program}.c"
    program = load(trial.program if ":" in trial.program else probe, optimize=2)
    simulator = Simulator(program, trial.config, args=[str(each) for each in trial.args])
    edges: list[Stats] = []
    simulator.subscribe(lambda event: edges.append(simulator.stats()), ["thread"])
    identity = _watch_identity(simulator) if trial.program == "fill" else []
    if simulator.run():
        raise CaratSimError(f"{trial} ended with status {simulator.status}")
    part = _less(edges[1], edges[0]) if len(edges) > 1 else None
    return simulator.stats() | {"part": part, "identity_share": identity[:1]}


def _less(after: Any, before: Any) -> Any:
    if isinstance(after, dict):
        return {key: _less(value, (before or {}).get(key)) for key, value in after.items()}
    return after - (before or 0) if isinstance(after, int) else after


def _watch_identity(simulator: Simulator) -> list[float]:
    """The share of memory in live blocks, each time that one is not at its physical address."""
    size, live, shares = simulator._machine.memory.size, [0], []

    def note(event: Event) -> None:
        if event.kind == "allocate" and event.data["address"] >= size:
            shares.append(live[0] / size)
        live[0] += event.data["size"] * (1 if event.kind == "allocate" else -1)

    simulator.subscribe(note, ["allocate", "free"])
    return shares


def overhead(stats: Stats, *causes: str) -> float:
    """As a share of the program's own modelled cycles."""
    cycles = stats["cycles"]
    return float(
        sum(cycles[each] for each in causes) / (cycles["instructions"] + cycles["library"])
    )


def references(stats: Stats) -> int:
    return int(stats["loads"] + stats["stores"] + stats["library_words"])


def footprint(stats: Stats) -> int:
    return int(stats["paging"]["pages_allocated"] * PAGE)


def mean_overhead(overheads: Iterable[float]) -> float:
    """The papers average run times, not overheads."""
    return geometric_mean(1 + each for each in overheads) - 1
