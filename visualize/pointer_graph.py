"""Allocations and the pointers among them, as a graph."""

from __future__ import annotations

from collections import deque

import networkx as nx

from carat_sim.debugger import Link, MemoryView

MOST_IN_DOT = 5000


def neighbourhood(
    memory: MemoryView, centre: list[int], most_nodes: int, most_links: int
) -> nx.DiGraph:
    """The allocations nearest to some, by pointers in either direction.

    Each node has its `block`, its first few `links`, and whether it `has_more`.
    """
    graph, waiting = nx.DiGraph(), deque((each, True) for each in centre)
    arriving: dict[int, list[Link]] = {}
    while waiting and len(graph) < most_nodes:
        identity, is_centre = waiting.popleft()
        if identity in graph or not (block := memory.block(identity)):
            continue
        if block.kind == "constant" and not is_centre:  # string literals would crowd the rest out
            continue
        links = memory.pointers_from(identity, most_links + 1)
        graph.add_node(
            identity, block=block, links=links[:most_links], has_more=len(links) > most_links
        )
        arriving[identity] = memory.pointers_to(identity, most_links)
        waiting += ((link.holder, False) for link in arriving[identity])
        waiting += ((link.target, False) for link in links[:most_links])
    for links in arriving.values():  # a large holder shows the pointers that matter here
        for link in links:
            if link.holder in graph and link not in (shown := graph.nodes[link.holder]["links"]):
                shown[most_links - 1 :] = [*shown[most_links - 1 :][-most_links // 2 :], link]
    graph.add_edges_from(
        (holder, link.target)
        for holder, links in list(graph.nodes(data="links"))
        for link in links
        if link.target in graph and link.target != holder
    )
    return graph


def columns(graph: nx.DiGraph) -> list[list[int]]:
    """Layers, so that as many pointers as can go from one to the next."""
    structure = graph.subgraph(n for n, block in graph.nodes(data="block") if block.kind != "stack")
    groups = nx.condensation(structure)
    firsts = [
        min(groups.nodes[group]["members"]) for group, entering in groups.in_degree if not entering
    ]
    layers = list(nx.bfs_layers(structure, sorted(firsts))) or [[]]
    stacks = [each for each in graph if each not in structure]
    if any(graph.nodes[each]["block"].kind != "global" for each in layers[0]):
        layers.insert(0, [])
    layers[0] += stacks
    return [layer for layer in layers if layer]


def as_dot(memory: MemoryView, selected: int | None) -> str:
    """All of a small heap, or the part of a large one that is nearest to the selection."""
    everything = memory.blocks(0, MOST_IN_DOT) if memory.count <= MOST_IN_DOT else []
    centre = [each.id for each in everything] or [selected or 0, *memory.roots()]
    graph = neighbourhood(memory, centre, MOST_IN_DOT, MOST_IN_DOT)
    lines = ["digraph pointers {", "  rankdir=LR;", "  node [shape=box];"]
    for identity, node in graph.nodes.items():
        block = node["block"]
        label = f"{block.name}\n{block.size} bytes at {block.address:#x}"
        lines.append(f"  n{identity} [label={_quoted(label + ', pinned' * bool(block.pin))}];")
        lines += (
            f"  n{identity} -> n{link.target} [label={_quoted(link.name)}];"
            for link in node["links"]
            if link.target in graph
        )
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(plain, escaped)
    return f'"{"".join(filter(str.isprintable, text))}"'
