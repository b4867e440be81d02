"""Probes: the places where a debugger can hear from running code. They change nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(slots=True, eq=False)
class Probe:
    """Generated code tests `armed` inline."""

    site: Site
    armed: bool


class Probes:
    def __init__(self) -> None:
        self._probes: dict[Site, Probe] = {}
        self.listen(lambda site: False, lambda site, depth: None)

    def at(self, site: Site) -> Probe:
        return self._probes.setdefault(site, Probe(site, self._wants(site)))

    def listen(
        self, wants: Callable[[Site], bool], listener: Callable[[Site, int], object]
    ) -> None:
        """Tell `listener` of each wanted site that is reached, and the stack depth there."""
        self._wants, self._listener = wants, listener
        for probe in self._probes.values():
            probe.armed = wants(probe.site)

    def fire(self, probe: Probe, depth: int) -> None:
        self._listener(probe.site, depth)
