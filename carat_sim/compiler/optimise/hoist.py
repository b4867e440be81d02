"""Optimisation 1: a guard whose address does not change in a loop is checked before the loop."""

from __future__ import annotations

from functools import partial
from itertools import takewhile

from carat_sim.compiler.guards import Fate
from carat_sim.compiler.optimise.cover import Site
from carat_sim.compiler.optimise.redundant import moves_the_stack_pointer
from carat_sim.ir.aliases import Aliases
from carat_sim.ir.evolution import has_trips


def hoist_guards(site: Site) -> None:
    allocating = {
        label
        for label in site.flow.order
        for instruction in site.flow.function.blocks[label].instructions
        if moves_the_stack_pointer(instruction, site.layout)
    }
    for cover in site.liftable():
        guard = cover.leaders[0]
        if cover.base is None:
            loops = site.flow.loops_around(guard.block.label)
            if steady := list(takewhile(lambda loop: not loop.blocks & allocating, loops)):
                site.lift(cover, steady[-1], None, Fate.HOISTED, "the loop allocates no stack")
            else:
                guard.reason = "the loop allocates on the stack"
        elif fixed := [each for each in site.formulas(cover) if not has_trips(each[1])]:
            site.lift(cover, *fixed[-1], Fate.HOISTED, "its address does not change in the loop")


def hoist_loaded_guards(site: Site) -> None:
    """An address that the loop loads is steady too, if the loop cannot write where it is kept.

    It is not known before the loop, so the first trip makes the check. That remembers the address,
    and so a program that breaks C's rules on aliasing is still checked.
    """
    aliases = Aliases(site.flow)
    for cover in site.liftable():
        guard, base = cover.leaders[0], cover.base
        loops = site.flow.loops_around(guard.block.label)
        steady = list(takewhile(partial(aliases.is_steady, base), loops)) if base else []
        if steady and all(each.block.label in steady[0].blocks for each in cover.followers):
            cover.first_trip_of = steady[-1]
            guard.fate = Fate.HOISTED
            guard.reason = (
                "the loop cannot change the pointer that it loads; checked on the first trip"
            )
