"""Optimisation 3: Address Checking for Data Custody (AC/DC), an available-expressions analysis.

A base pointer is *in custody* where every path has already guarded it. A guard on such a base is
removed, and the guards that established custody widen their check to the bytes that it needed.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from carat_sim.compiler.guards import Fate
from carat_sim.compiler.optimise.cover import Cover, Site
from carat_sim.ir.dataflow import Analysis, solve
from carat_sim.ir.model import Block, Instruction, Value
from carat_sim.ir.stack import FrameLayout

# After these a region may be gone. When one is called indirectly, the epoch catches it instead.
_REVOKERS = ("free", "realloc", "munmap", "mprotect", "sim_protect")
# Past this many, a guard is kept, so that a very long function takes no more than linear time.
_MOST_HOLDERS = 500

# Each base in custody, with the covers whose check may have been the latest to put it there.
Custody = dict[Value | None, frozenset[Cover]]


def moves_the_stack_pointer(instruction: Instruction, layout: FrameLayout) -> bool:
    is_dynamic = instruction.opcode == "alloca" and instruction.name not in layout.slots
    return is_dynamic or instruction.callee.startswith("llvm.stackrestore")


def remove_redundant_guards(site: Site) -> None:
    _join(site, _Analysis(site).run())


class _Analysis:
    """A fact is never changed, so blocks that learn nothing new can share one.

    Setting a base's register need not end its custody. That comes before all of its guards, and
    the first way there has guarded nothing, so it is never in custody there.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._at: dict[Instruction, list[Cover]] = defaultdict(list)
        for cover in site.covers:
            self._at[cover.leaders[0].instruction].append(cover)
        self._horizons = _horizons(site)
        self._leaders: set[Cover] = set()
        self._relies_on: dict[Cover, frozenset[Cover]] = {}

    def run(self) -> dict[Cover, frozenset[Cover]]:
        """Each redundant cover, and those that it relies on."""
        analysis: Analysis[Custody] = Analysis(True, {}, _meet, self._transfer)
        # The first solution settles which guards must stay, the second which of them serve which.
        solve(self._site.flow, analysis)
        self._relies_on.clear()
        solve(self._site.flow, analysis)
        return self._relies_on

    def _transfer(self, block: Block, incoming: Custody) -> Custody:
        gained: Custody = {}
        kept = incoming
        for instruction in block.instructions:
            for cover in self._at.get(instruction, ()):
                held = gained.get(cover.base) or kept.get(cover.base)
                if held and cover not in self._leaders:
                    self._relies_on[cover] = held
                else:
                    self._leaders.add(cover)
                    self._relies_on.pop(cover, None)
                    gained[cover.base] = frozenset([cover])
            if instruction.callee in _REVOKERS:
                kept, gained = _only_the_stack(kept), _only_the_stack(gained)
            if moves_the_stack_pointer(instruction, self._site.layout):
                kept, gained = _without(None, kept), _without(None, gained)
        rank = self._site.flow.rank[block.label]
        gained = {base: held for base, held in gained.items() if self._horizons[base] > rank}
        if not gained:
            return kept
        still_needed = {base: held for base, held in kept.items() if self._horizons[base] > rank}
        return still_needed | gained


def _only_the_stack(custody: Custody) -> Custody:
    return {None: custody[None]} if None in custody else {}


def _without(base: Value | None, custody: Custody) -> Custody:
    return {each: held for each, held in custody.items() if each != base}


def _meet(first: Custody, second: Custody) -> Custody:
    if first is second:
        return first
    both = {
        base: held if held is second[base] else held | second[base]
        for base, held in first.items()
        if base in second
    }
    return {base: held for base, held in both.items() if len(held) <= _MOST_HOLDERS}


def _horizons(site: Site) -> dict[Value | None, int]:
    """For each base, the rank of the block after which its custody no longer matters.

    Forgetting it there keeps the facts small, however long the function is. That block has its
    last guard, or ends a loop that custody may enter and that has one of its guards.
    """
    flow = site.flow
    first: dict[Value | None, int] = {}
    last: dict[Value | None, int] = {}
    for cover in site.covers:
        rank = flow.rank[cover.leaders[0].block.label]
        first[cover.base] = min(rank, first.get(cover.base, rank))
        last[cover.base] = max(rank, last.get(cover.base, rank))
    loops = sorted((flow.rank[header], flow.rank[latch]) for latch, header in flow.backward_edges)
    for base in last:
        at = bisect_left(loops, (first[base] + 1, 0))
        while at < len(loops) and loops[at][0] <= last[base]:
            last[base] = max(last[base], loops[at][1] + 1)
            at += 1
    return last


def _join(site: Site, relies_on: dict[Cover, frozenset[Cover]]) -> None:
    """Fold each redundant cover, and all the covers that it relies on, into one."""
    position = {cover: index for index, cover in enumerate(site.covers)}
    joined: dict[Cover, Cover] = {}

    def owner(cover: Cover) -> Cover:
        while cover in joined:
            parent = joined[cover]
            joined[cover] = joined.get(parent, parent)  # a shorter way, for next time
            cover = parent
        return cover

    for cover, sources in relies_on.items():
        guard = cover.leaders.pop()
        cover.followers.append(guard)
        keeper, *others = sorted({owner(each) for each in sources}, key=position.__getitem__)
        for other in (*others, cover):
            keeper.absorb(other)
            joined[other] = keeper
        guard.fate = Fate.REMOVED
        guard.reason = "a check on every path here covers it"
        if len(sources) == 1:
            guard.reason = f"the check{site.where(keeper.leaders[0].instruction)} covers it"
    site.covers = [cover for cover in site.covers if cover not in joined]
