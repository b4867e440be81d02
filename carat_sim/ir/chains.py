"""Which accesses must wait for an earlier load, so that their misses cannot overlap.

`p = p->next` is the plain case: the load's address comes from that same load, one trip earlier. So
its instruction lies on a cycle of the graph of values. Any access in that loop whose address comes
from the cycle is *chained*. In `a[b[i]]` nothing is, since the core can run ahead to the next `i`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.model import Global, Instruction, Local, Value

Graph = dict[Hashable, list[Hashable]]  # from each value to those that are made from it
_ADDRESS_AT = {"load": 0, "store": 1, "atomicrmw": 0, "cmpxchg": 0}


def chained_accesses(flow: ControlFlow) -> set[Instruction]:
    function = flow.function
    loop_of = {
        each: flow.innermost_loop.get(label)
        for label in flow.order
        for each in function.blocks[label].instructions
    }
    slots = {each.name for each in loop_of if each.opcode == "alloca"}

    def is_variable(pointer: Value) -> bool:
        """Storing to a variable and loading from it again is only a copy."""
        return isinstance(pointer, Global) or (isinstance(pointer, Local) and pointer.name in slots)

    graph: Graph = defaultdict(list)
    for each in loop_of:
        if each.opcode == "store" and is_variable(each.operands[1]):
            graph[_node(each.operands[0])].append(_node(each.operands[1]))
        elif each.is_call and each.callee == function.name:
            for argument, parameter in zip(each.arguments, function.parameters, strict=False):
                graph[_node(argument)].append(parameter.name)
        elif each.name is not None:
            for operand in each.operands:
                graph[_node(operand)].append(each.name)
    graph.pop(None, None)

    on_cycles = _on_cycles(graph)
    links = defaultdict(list)  # by loop: the loads, and the calls that may hide one
    for each, loop in loop_of.items():
        reads = each.opcode == "load" and not is_variable(each.operands[0])
        hides = each.is_call and not each.callee.startswith("llvm.")
        if (reads or hides) and each.name in on_cycles:
            links[loop].append(each.name)
    inside = defaultdict(set)
    for each, loop in loop_of.items():
        inside[loop].add(each.name)
    inside[None] |= {each.name for each in function.parameters}
    made_here = {name for names in inside.values() for name in names} - slots
    waiting = {loop: _reached(graph, e, inside[loop], made_here) for loop, e in links.items()}
    return {
        each
        for each, loop in loop_of.items()
        if each.opcode in _ADDRESS_AT
        and not is_variable(pointer := each.operands[_ADDRESS_AT[each.opcode]])
        and _node(pointer) in waiting.get(loop, ())
    }


def _node(value: Value) -> Hashable:
    if isinstance(value, Global):
        return "@", value.name
    return value.name if isinstance(value, Local) else None


def _reached(
    graph: Graph, starts: Iterable[Hashable], inside: set[str | None], made_here: set[str | None]
) -> set[Hashable]:
    """What is made from these values within one loop, or by way of a variable."""
    found: set[Hashable] = set()
    pending = list(starts)
    while pending:
        if (node := pending.pop()) not in found and (node in inside or node not in made_here):
            found.add(node)
            pending += graph.get(node, ())
    return found


def _on_cycles(graph: Graph) -> set[Hashable]:
    """Kosaraju's two searches. networkx is slow to import."""
    backwards: Graph = defaultdict(list)
    for node, users in graph.items():
        for user in users:
            backwards[user].append(node)
    seen: set[Hashable] = set()
    order = [each for node in graph for each in _postorder(graph, node, seen)]
    seen = set()
    components = [list(_postorder(backwards, node, seen)) for node in reversed(order)]
    return {node for each in components if len(each) > 1 for node in each}


def _postorder(graph: Graph, start: Hashable, seen: set[Hashable]) -> Iterator[Hashable]:
    path = [] if start in seen else [(start, list(graph.get(start, ())))]
    seen.add(start)
    while path:
        node, unvisited = path[-1]
        if not unvisited:
            yield path.pop()[0]
        elif (node := unvisited.pop()) not in seen:
            seen.add(node)
            path.append((node, list(graph.get(node, ()))))
