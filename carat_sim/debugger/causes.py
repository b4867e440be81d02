"""Going back from a finding to its cause.

Nothing is recorded for this. A block that has been made, freed or lost stays so, and the run can be
replayed to any point, so a binary search finds the instruction that did it.
"""

from __future__ import annotations

from carat_sim.debugger.history import Moment
from carat_sim.debugger.replay import Replay, Work
from carat_sim.kernel.checker.findings import Cause, Finding
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import TAG_SHIFT

_DEEDS = {
    ("heap", Cause.MADE): "allocates the block",
    ("heap", Cause.ENDED): "frees the block",
    ("heap", Cause.LOST): "drops the last pointer to the block",
    ("local", Cause.MADE): "makes the variable",
    ("local", Cause.ENDED): "returns, which ends the variable",
    ("heap", Cause.CALLED): "begins the function, in which the variable has no value yet",
}


def deed(finding: Finding) -> str:
    return _DEEDS["local" if finding.identity >> TAG_SHIFT else "heap", finding.cause]


def _has_happened(kernel: Kernel, finding: Finding) -> bool:
    identity, tag = finding.identity, finding.identity >> TAG_SHIFT
    is_made = (
        tag <= kernel.machine.cpu.locals.last_tag if tag else identity <= kernel.table.raw.total
    )
    if finding.cause is Cause.MADE or not is_made:
        return bool(is_made)
    if finding.cause is Cause.ENDED:
        return not kernel.machine.call(c.object_now, identity).is_live
    process = kernel.scheduler.living.get(finding.first.process)
    return not process or identity in kernel.checker.unreachable(process)


def seek_cause(replay: Replay, finding: Finding) -> Work:
    """Stop just before that instruction."""
    low, high = 0, finding.first.instruction
    while low < high:
        middle = (low + high) // 2
        yield from replay.seek(Moment(middle), traced=0)
        if _has_happened(replay.kernel, finding):
            high = middle
        else:
            low = middle + 1
    yield from replay.seek(Moment(max(low - 1, 0)))
