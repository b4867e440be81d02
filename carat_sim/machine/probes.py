"""Probes: the places where a debugger can hear from running code. They change nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from carat_sim.compiler.program import is_users_file
from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.debug import DebugInfo, Location
from carat_sim.ir.model import Block, Instruction

_WRITERS = ("store", "atomicrmw", "cmpxchg")


@dataclass(frozen=True, eq=False)
class Site:
    """The point just before an instruction."""

    place: Location | None  # in the user's own source
    starts_line: bool
    follows_call: bool
    follows_write: bool

    @property
    def is_probed(self) -> bool:
        return self.starts_line or self.follows_write


def find_sites(flow: ControlFlow, debug: DebugInfo) -> list[Site]:
    """A site for each instruction. In IR with no debug information, a block counts as a line."""
    blocks = flow.function.blocks
    places = {label: _places(blocks[label], debug) for label in flow.order}
    sites = []
    for label in flow.order:
        arrivals = [places[each][-1] for each in flow.predecessors[label]] or [None]
        earlier: Instruction | None = None
        for instruction, place in zip(blocks[label].instructions, places[label], strict=True):
            starts = place is not None and any(_line(each) != _line(place) for each in arrivals)
            starts |= flow.function.location is None and earlier is None
            called = earlier is not None and earlier.is_call
            wrote = earlier is not None and earlier.opcode in _WRITERS
            sites.append(Site(place, starts, called, called or wrote))
            arrivals, earlier = [place], instruction
    return sites


def _line(place: Location | None) -> tuple[str, int] | None:
    return (place.file, place.line) if place else None


def _places(block: Block, debug: DebugInfo) -> list[Location | None]:
    """An instruction with no line of its own belongs to the one before it, or the first after."""
    own = [
        next((p for p in debug.locations(each.location) if p.line and is_users_file(p.file)), None)
        for each in block.instructions
    ]
    latest = next(filter(None, own), None)
    return [latest := place or latest for place in own]


class Probes:
    """What a debugger is listening for. Native code leaves each such site to the interpreter."""

    def __init__(self) -> None:
        self.listener: Listener | None = None
        self.on_move: Callable[[object], None] | None = None  # before one in mid-instruction


class Listener(Protocol):
    @property
    def wish(self) -> object:
        """Listeners with equal wishes want the same sites."""

    def deepest(self, site: Site) -> int:
        """It wants to hear of a site in frames that are no deeper than this."""

    def watched(self) -> list[tuple[int, int] | None]:
        """Where in Memory each watched object is, and its size; None if it is not in one place."""

    def arrive(self, site: Site, depth: int) -> None: ...
