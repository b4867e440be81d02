"""The control-flow graph of a function: block order, dominators and natural loops."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_

from carat_sim.ir.model import Function


@dataclass(eq=False)
class Loop:
    header: str
    latches: list[str]
    blocks: set[str]
    parent: Loop | None = None


class ControlFlow:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.order = _reverse_postorder(function)  # reachable blocks only
        self.rank = {label: index for index, label in enumerate(self.order)}
        self.successors = {label: function.blocks[label].successors for label in self.order}
        self.predecessors: dict[str, list[str]] = {label: [] for label in self.order}
        for label in self.order:
            for successor in self.successors[label]:
                self.predecessors[successor].append(label)
        # Every cycle has an edge that does not go forward in this order.
        self.backward_edges = [
            (label, successor)
            for label in self.order
            for successor in self.successors[label]
            if self.rank[successor] <= self.rank[label]
        ]

    @cached_property
    def _dominators(self) -> dict[str, int]:
        """Each block's dominators, as bits by rank. networkx has this, but is slow to import."""
        found = dict.fromkeys(self.order, -1) | {self.order[0]: 1}
        changed = True
        while changed:
            changed = False
            for label in self.order[1:]:
                common = reduce(and_, map(found.__getitem__, self.predecessors[label]))
                if found[label] != (own := common | 1 << self.rank[label]):
                    found[label], changed = own, True
        return found

    def dominates(self, first: str, second: str) -> bool:
        return bool(self._dominators[second] >> self.rank[first] & 1)

    @cached_property
    def innermost_loop(self) -> dict[str, Loop]:
        """The innermost natural loop of each block that is in one."""
        loops: dict[str, Loop] = {}
        for latch, header in self.backward_edges:
            if self.dominates(header, latch):
                loop = loops.setdefault(header, Loop(header, [], {header}))
                loop.latches.append(latch)
                pending = [latch]
                while pending:
                    if (label := pending.pop()) not in loop.blocks:
                        loop.blocks.add(label)
                        pending += self.predecessors[label]
        innermost: dict[str, Loop] = {}
        for header in sorted(loops, key=self.rank.__getitem__):
            loops[header].parent = innermost.get(header)
            innermost.update(dict.fromkeys(loops[header].blocks, loops[header]))
        return innermost

    def loops_around(self, label: str) -> list[Loop]:
        """The loops that a block is in, innermost first."""
        found = []
        loop = self.innermost_loop.get(label)
        while loop:
            found.append(loop)
            loop = loop.parent
        return found

    def entries(self, loop: Loop) -> list[str]:
        """The blocks outside a loop that jump to its header."""
        return [label for label in self.predecessors[loop.header] if label not in loop.blocks]


def _reverse_postorder(function: Function) -> list[str]:
    finished = []
    seen = {function.entry.label}
    path = [(function.entry.label, function.entry.successors)]
    while path:
        label, unvisited = path[-1]
        if not unvisited:
            finished.append(label)
            path.pop()
        elif (successor := unvisited.pop()) not in seen:
            seen.add(successor)
            path.append((successor, function.blocks[successor].successors))
    return finished[::-1]
