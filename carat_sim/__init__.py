"""carat-sim: memory management without paging, in pure software.

The names here are the public API, which `docs/api.md` describes. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from carat_sim.compiler.build import load
    from carat_sim.compiler.program import Program
    from carat_sim.compiler.signing import export_key, sign, trust_key
    from carat_sim.config import Config
    from carat_sim.errors import CaratSimError, LoadError, UsageError
    from carat_sim.experiments.api import compare
    from carat_sim.kernel.checker.findings import Finding
    from carat_sim.kernel.process.faults import Fault
    from carat_sim.machine.events import Event
    from carat_sim.simulator.moves import Move
    from carat_sim.simulator.simulator import Simulator
    from carat_sim.simulator.snapshots import Snapshot
    from carat_sim.simulator.tools import explain, instrumented_ir

# Each is imported on first use, so that a process that only compiles or links starts quickly.
_HOMES = (
    "errors", "config", "compiler.program", "compiler.build", "compiler.signing",
    "simulator.simulator", "simulator.tools", "experiments.api",
)  # fmt: skip

__all__ = [
    "CaratSimError",
    "Config",
    "Event",
    "Fault",
    "Finding",
    "LoadError",
    "Move",
    "Program",
    "Simulator",
    "Snapshot",
    "UsageError",
    "compare",
    "explain",
    "export_key",
    "instrumented_ir",
    "load",
    "sign",
    "trust_key",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"carat_sim.{home}"), name, None):
                return found
        raise AttributeError(f"module 'carat_sim' has no attribute '{name}'")
