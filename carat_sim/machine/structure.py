"""Python has no goto, so a control-flow graph is cut into a sequence of blocks and nested loops.

Every edge then goes forward in the sequence, or back to a head of a loop that it is in.
"""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.cfg import ControlFlow

MAX_LOOP_DEPTH = 14  # CPython refuses more than 20 nested loops


@dataclass(eq=False)
class Cycle:
    heads: list[str]  # more than one if it can be entered in several places
    body: list[Item]
    blocks: frozenset[str]


Item = str | Cycle


def structure(flow: ControlFlow) -> list[Item]:
    return _sequence(flow, flow.order, frozenset(), 0)


def _sequence(flow: ControlFlow, labels: list[str], cut: frozenset[str], depth: int) -> list[Item]:
    """Arrange `labels`, ignoring the edges into `cut`: the heads of the loop that they form."""
    items: list[Item] = []
    for component in _components(flow, labels, cut):
        first = component[0]
        if len(component) == 1 and (first in cut or first not in flow.successors[first]):
            items.append(first)
            continue
        inside = frozenset(component)
        heads = [each for each in component if not inside.issuperset(flow.predecessors[each])]
        if depth == MAX_LOOP_DEPTH:  # from here in, one loop dispatches to every inner head
            targets = {target for source, target in flow.backward_edges if source in inside}
            heads = [each for each in component if each in heads or each in targets]
        items.append(Cycle(heads, _sequence(flow, component, frozenset(heads), depth + 1), inside))
    return items


def _components(flow: ControlFlow, labels: list[str], cut: frozenset[str]) -> list[list[str]]:
    """Strongly connected components in topological order.

    This is the second half of Kosaraju's algorithm, as `labels` is already in reverse postorder.
    It is here because importing networkx would take longer than most runs.
    """
    unassigned, components = set(labels), []
    for root in labels:
        component, pending = [], [root]
        while pending:
            if (label := pending.pop()) in unassigned:
                unassigned.remove(label)
                component.append(label)
                pending += () if label in cut else flow.predecessors[label]
        if component:
            components.append(sorted(component, key=flow.rank.__getitem__))
    return components
