"""CARAT's three guard optimisations (section 4.1.1).

All three work the same way. An *early guard* checks a range ahead of time and never faults; it
leaves the kernel's current epoch in a slot of the frame if the range is allowed. Each guard that
it stands for keeps a fall-back at its own site, which checks only when the slot does not hold the
current epoch. So an optimised program faults exactly where the unoptimised one does.
"""

from __future__ import annotations

from carat_sim.compiler.guards import Guard
from carat_sim.compiler.optimise.cover import Site
from carat_sim.compiler.optimise.hoist import hoist_guards, hoist_loaded_guards
from carat_sim.compiler.optimise.merge import merge_guards
from carat_sim.compiler.optimise.redundant import remove_redundant_guards
from carat_sim.compiler.program import Program
from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.stack import FrameLayout

OPTIMISATIONS = ("hoist", "merge", "redundant")
WITH_ALIASES, PAPERS_ORDER = "aliases", "paper"  # these may be among those that are chosen


def optimise_guards(
    flow: ControlFlow,
    layout: FrameLayout,
    guards: list[Guard],
    chosen: frozenset[str],
    program: Program,
) -> None:
    site = Site(flow, layout, guards, program.module.debug)
    if "redundant" in chosen and PAPERS_ORDER not in chosen:
        remove_redundant_guards(site)
    if "hoist" in chosen:
        hoist_guards(site)
    if "merge" in chosen:
        merge_guards(site)
    if {"hoist", WITH_ALIASES} <= chosen:
        hoist_loaded_guards(site)
    if "redundant" in chosen and PAPERS_ORDER in chosen:
        lifted = [each for each in site.covers if each.lifted or each.first_trip_of]
        site.covers = [each for each in site.covers if not each.lifted and not each.first_trip_of]
        remove_redundant_guards(site)
        site.covers += lifted
    site.rewrite()
