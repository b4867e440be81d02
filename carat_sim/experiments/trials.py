"""One run of an experiment, described by plain values so that it can be sent away and resumed."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from carat_sim.config import Config, parse_size
from carat_sim.errors import CaratSimError
from carat_sim.experiments.suites import Subject
from carat_sim.simulator.setup import for_comparing
from carat_sim.simulator.simulator import Simulator

Stats = dict[str, Any]
Key = tuple[str, str]  # a program, and a variant of the machine
MEMORY = "4G"  # the host commits only what a program touches
_OUTPUT_KEPT = 100


@dataclass(frozen=True)
class Trial:
    subject: Subject
    config: Config

    @property
    def choices(self) -> dict[str, object]:
        """The options and settings that it gives."""
        usual = vars(Config())
        options = {k: v for k, v in vars(self.config).items() if v != usual[k] and k != "settings"}
        return {**options, **self.config.settings}

    def __str__(self) -> str:
        level = [f"-O{self.subject.optimize}"] if self.subject.optimize else []
        macros = (f"-D{each}" for each in self.subject.define)
        choices = (f"{key}={value}" for key, value in self.choices.items())
        return " ".join([self.subject.name, *self.subject.args, *level, *macros, *choices])


def machine(backend: str, settings: Mapping[str, object] | None = None, **options: Any) -> Config:
    return Config(backend=backend, settings=dict(settings or {}), **{"memory": MEMORY, **options})


def each_under_each(
    subjects: Iterable[Subject], variants: Mapping[str, Config]
) -> dict[Key, Trial]:
    return {
        (subject.name, variant): Trial(subject, config)
        for subject in subjects
        for variant, config in variants.items()
    }


def carry_out(trial: Trial) -> Stats:
    """The run's statistics. `kernel` has those of its phase of that name, or else of all of it."""
    gc.collect()  # the last trial's machine may hold gigabytes
    subject = trial.subject
    config = for_comparing(trial.config)
    simulator = Simulator(subject.load("2"), config, args=subject.args, stdin=subject.stdin)
    status = simulator.run()
    stats = simulator.stats()
    if (fault := stats["fault"]) and fault["kind"] != "steps":
        raise CaratSimError(f"it ended with status {status}: {fault['message']}")
    if status and not fault:
        raise CaratSimError(f"it ended with status {status}")
    kernel = simulator.stats("kernel") if "kernel" in simulator.phases else stats
    output = simulator.output[:_OUTPUT_KEPT].decode(errors="replace")
    return stats | {"kernel": kernel, "output": output, "memory": parse_size(trial.config.memory)}
