"""Optimisation 3: Address Checking for Data Custody (AC/DC), an available-expressions analysis.

A base pointer is *in custody* where every path has already guarded it. A guard on such a base is
removed, and the guards that established custody widen their check to the bytes that it needed.
"""

from __future__ import annotations

from collections import defaultdict

from carat_sim.compiler.guards import Fate
from carat_sim.compiler.optimise.cover import Cover, Site
from carat_sim.ir.dataflow import Analysis, solve
from carat_sim.ir.model import Block, Instruction, Local, Value
from carat_sim.ir.stack import FrameLayout

# After these a region may be gone. When one is called indirectly, the epoch catches it instead.
_REVOKERS = ("free", "realloc", "munmap", "mprotect", "sim_protect")

# Each base in custody, with the covers whose check may have been the latest to put it there.
Custody = dict[Value | None, frozenset[Cover]]


def moves_the_stack_pointer(instruction: Instruction, layout: FrameLayout) -> bool:
    is_dynamic = instruction.opcode == "alloca" and instruction.name not in layout.slots
    return is_dynamic or instruction.callee.startswith("llvm.stackrestore")


def remove_redundant_guards(site: Site) -> None:
    at: dict[Instruction, list[Cover]] = defaultdict(list)
    for cover in site.covers:
        at[cover.leaders[0].instruction].append(cover)
    relies_on: dict[Cover, frozenset[Cover]] = {}

    def transfer(block: Block, incoming: Custody) -> Custody:
        custody = dict(incoming)
        for instruction in block.instructions:
            for cover in at.get(instruction, ()):
                if cover.base in custody and cover not in leaders:
                    relies_on[cover] = custody[cover.base]
                else:
                    leaders.add(cover)
                    custody[cover.base] = frozenset([cover])
            if instruction.callee in _REVOKERS:
                custody = {base: held for base, held in custody.items() if base is None}
            if moves_the_stack_pointer(instruction, site.layout):
                custody.pop(None, None)
            if instruction.name is not None:
                custody.pop(Local(instruction.name, instruction.type), None)
        return custody

    # The first solution settles which guards must stay, the second which of them serve which.
    leaders: set[Cover] = set()
    analysis: Analysis[Custody] = Analysis(True, {}, _meet, transfer)
    solve(site.flow, analysis)
    relies_on.clear()
    solve(site.flow, analysis)
    _join(site, relies_on)


def _meet(first: Custody, second: Custody) -> Custody:
    return {base: held | second[base] for base, held in first.items() if base in second}


def _join(site: Site, relies_on: dict[Cover, frozenset[Cover]]) -> None:
    """Fold each redundant cover, and all the covers that it relies on, into one."""
    position = {cover: index for index, cover in enumerate(site.covers)}
    joined: dict[Cover, Cover] = {}

    def owner(cover: Cover) -> Cover:
        while cover in joined:
            cover = joined[cover]
        return cover

    for cover, sources in relies_on.items():
        guard = cover.leaders.pop()
        cover.followers.append(guard)
        keeper, *others = sorted({owner(each) for each in sources}, key=position.__getitem__)
        for other in (*others, cover):
            keeper.absorb(other)
            joined[other] = keeper
        guard.fate = Fate.REMOVED
        guard.reason = f"the check{site.where(keeper.leaders[0].instruction)} covers it"
        if len(sources) > 1:
            guard.reason = "a check on every path here covers it"
    site.covers = [cover for cover in site.covers if cover not in joined]
