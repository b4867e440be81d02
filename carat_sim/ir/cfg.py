"""The control-flow graph of a function: block order, dominators and natural loops."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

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

    def _immediate_dominators(self) -> list[int]:
        """By rank, as Cooper, Harvey and Kennedy find them. networkx is slow to import."""
        parents = {0: 0}

        def common(first: int, second: int) -> int:
            while first != second:
                first, second = parents[max(first, second)], min(first, second)
            return first

        changed = True
        while changed:
            changed = False
            for rank, label in enumerate(self.order[1:], 1):
                # Latest first, so that a long chain of `else if` is climbed only once.
                ranks = (self.rank[each] for each in reversed(self.predecessors[label]))
                parent = reduce(common, filter(parents.__contains__, ranks))
                changed |= parents.get(rank) != parent
                parents[rank] = parent
        return list(parents.values())

    @cached_property
    def _subtrees(self) -> list[range]:
        """Number the blocks so that those which each dominates come straight after it."""
        parents = self._immediate_dominators()
        sizes = [1] * len(parents)
        for rank in reversed(range(1, len(parents))):
            sizes[parents[rank]] += sizes[rank]
        subtrees, next_free = [range(sizes[0])], [1]
        for rank, parent in enumerate(parents[1:], 1):
            start = next_free[parent]
            next_free[parent] += sizes[rank]
            subtrees.append(range(start, start + sizes[rank]))
            next_free.append(start + 1)
        return subtrees

    def dominates(self, first: str, second: str) -> bool:
        return self._subtrees[self.rank[second]].start in self._subtrees[self.rank[first]]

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
