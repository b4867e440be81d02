"""Property tests for programs, policies and back ends. `docs/testing.md` describes these names."""

from carat_sim.testing.invariants import check_invariants
from carat_sim.testing.schedules import Interference, run_schedule
from carat_sim.testing.search import Exploration, explore
from carat_sim.testing.state_machine import SimulatorMachine
from carat_sim.testing.strategies import configs, schedules, settings

__all__ = [
    "Exploration",
    "Interference",
    "SimulatorMachine",
    "check_invariants",
    "configs",
    "explore",
    "run_schedule",
    "schedules",
    "settings",
]
