"""A Hypothesis state machine that runs a program while it plays the kernel."""

from __future__ import annotations

from typing import ClassVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.simulator.setup import for_comparing
from carat_sim.simulator.simulator import Simulator
from carat_sim.testing import strategies
from carat_sim.testing.invariants import check_invariants
from carat_sim.testing.outcomes import Outcome, difference
from carat_sim.testing.schedules import MEMORY_ACTIONS, Interference, interfere


class SimulatorMachine(RuleBasedStateMachine):
    """Give a subclass a `program`, or its own `start`. It may add rules and invariants."""

    program: ClassVar[Program]
    configs: ClassVar[st.SearchStrategy[Config]] = strategies.configs()
    simulator: Simulator

    def start(self, config: Config) -> Simulator:
        return Simulator(self.program, config)

    @initialize(data=st.data())
    def boot(self, data: st.DataObject) -> None:
        self.simulator = self.start(for_comparing(data.draw(self.configs)))
        self._outcome = Outcome(self.simulator)

    @rule(instructions=st.integers(1, 30) | st.integers(1, 3000))
    def run(self, instructions: int) -> None:
        self.simulator.run(instructions)

    @rule(action=st.sampled_from(MEMORY_ACTIONS), pick=strategies.picks)
    def interfere(self, action: str, pick: int) -> None:
        interfere(self.simulator, Interference(self.simulator.instructions, action, pick))

    @invariant()
    def invariants_hold(self) -> None:
        check_invariants(self.simulator)

    def finish(self) -> None:
        """The run must end as one that was left alone does."""
        alone = self.start(self.simulator.config)
        plain = Outcome(alone)
        alone.run()
        self.simulator.run()
        if problem := difference(plain.complete(), self._outcome.complete()):
            raise AssertionError(f"the program {problem}")

    def teardown(self) -> None:
        if hasattr(self, "_outcome"):
            self.finish()
