"""One iterative solver for every data-flow analysis. An analysis is four fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Generic, TypeVar

from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.model import Block

Fact = TypeVar("Fact")


@dataclass(frozen=True)
class Analysis(Generic[Fact]):
    forward: bool
    boundary: Fact  # what holds at the entry (forward) or at each exit (backward)
    meet: Callable[[Fact, Fact], Fact]
    transfer: Callable[[Block, Fact], Fact]


def solve(flow: ControlFlow, analysis: Analysis[Fact]) -> dict[str, Fact]:
    """What flows into each block: at its top if forward, at its bottom if backward."""
    order = flow.order if analysis.forward else flow.order[::-1]
    sources, sinks = flow.predecessors, flow.successors
    if not analysis.forward:
        sources, sinks = sinks, sources
    position = {label: index for index, label in enumerate(order)}
    incoming: dict[str, Fact] = {}
    outgoing: dict[str, Fact] = {}
    queue = list(range(len(order)))
    queued = set(order)
    while queue:
        label = order[heappop(queue)]
        queued.remove(label)
        # A block not yet visited says nothing, which is the optimistic start that loops need.
        known = [outgoing[source] for source in sources[label] if source in outgoing]
        fact = known.pop() if known else analysis.boundary
        for other in known:
            fact = analysis.meet(fact, other)
        incoming[label] = fact
        result = analysis.transfer(flow.function.blocks[label], fact)
        if label not in outgoing or (outgoing[label] is not result and outgoing[label] != result):
            outgoing[label] = result
            for sink in sinks[label]:
                if sink not in queued:
                    queued.add(sink)
                    heappush(queue, position[sink])
    return incoming
