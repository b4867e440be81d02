"""`carat-sim compare`, as a function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.experiments import compare as comparing
from carat_sim.notebooks import Comparison
from carat_sim.schemes.registry import BACKENDS


def compare(
    program: Program,
    backends: Iterable[str] = BACKENDS,
    config: Config | None = None,
    *,
    args: Sequence[str] = (),
    stdin: bytes = b"",
    sweep: Mapping[str, Iterable[object]] | None = None,
    phase: str | None = None,
) -> Comparison:
    names = backends.split(",") if isinstance(backends, str) else list(backends)
    sweeps = {key: list(map(str, values)) for key, values in (sweep or {}).items()}
    variants = comparing.variants(config or Config(), names, sweeps)
    workload = comparing.Workload(program.name, (program,), tuple(args), stdin, phase)
    return Comparison(comparing.compare(program.name, [workload], variants))
