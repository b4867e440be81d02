"""What was on the screen when a recording was saved. It can be shown without any replay."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from carat_sim.debugger.diagram import Diagram
from carat_sim.debugger.history import Moment
from carat_sim.ir.debug import Location


class SavedVariable(NamedTuple):
    name: str
    type: str
    text: str


@dataclass(frozen=True)
class SavedFrame:
    location: Location
    variables: list[SavedVariable]


@dataclass(frozen=True)
class SavedView:
    version: str  # of carat-sim
    moment: Moment
    status: int | None
    output: str  # its end, if there was much
    fault_report: str | None
    frames: list[SavedFrame]
    globals: list[SavedVariable]
    diagram: Diagram
