"""What the compiler can show of a program without running it."""

from __future__ import annotations

from carat_sim.compiler.program import Program
from carat_sim.config import Config
from carat_sim.reports import explain as explanation
from carat_sim.simulator.setup import pipeline_for


def instrumented_ir(program: Program, config: Config | None = None) -> str:
    """The program's IR with its guards and tracking calls."""
    return pipeline_for(program, config or Config()).text()


def explain(program: Program, config: Config | None = None) -> str:
    """Each guard's fate and the reason for it, then the program's row of the paper's Table 1."""
    return explanation.explain(pipeline_for(program, config or Config()))
