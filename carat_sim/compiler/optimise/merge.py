"""Optimisation 2: the guards of an address that steps through a loop become one range guard."""

from __future__ import annotations

from carat_sim.compiler.guards import Fate
from carat_sim.compiler.optimise.cover import Site
from carat_sim.ir.evolution import has_trips


def merge_guards(site: Site) -> None:
    for cover in site.covers:
        guard = cover.leaders[0]
        if cover.base is None or len(cover.leaders) > 1:
            continue
        # A guard hoisted out of an inner loop may still step with an outer one.
        earlier_reason = guard.reason
        formulas = site.formulas(cover)
        if formulas and has_trips(formulas[-1][1]):
            site.lift(cover, *formulas[-1], Fate.MERGED, "its address steps through a known range")
        elif cover.lifted:
            guard.reason = earlier_reason
