"""Whether a program has a conservative collector, and the room that its frames then need.

Such a collector scans the stack. It finds the ends by taking frames' addresses, or it calls setjmp
only to get the registers into memory. At either, `machine/spills.py` writes them there.
"""

from __future__ import annotations

import re

from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.liveness import Liveness, uses
from carat_sim.ir.model import Function
from carat_sim.ir.module import Module
from carat_sim.ir.stack import SETJMPS
from carat_sim.ir.types import I64, PTR, scalars_in

_SETJMP = re.compile(rf"@(?:{'|'.join(SETJMPS)})\(")


def has_collector(module: Module) -> bool:
    """A collector's setjmp is one that nothing can come back to, or whose result is ignored."""
    if any(name.startswith("llvm.frameaddress") for name in module.declared):
        return True
    if not any(each in module.declared for each in SETJMPS):
        return False
    if not any(name.endswith(("longjmp", "longjmp_chk")) for name in module.declared):
        return True
    callers = (module.decode(name) for name in module.bodies if _SETJMP.search(module.body(name)))
    return any(map(_ignores_setjmp, callers))


def _ignores_setjmp(function: Function) -> bool:
    used = {name for each in function.instructions for name in uses(each)}
    return any(each.callee in SETJMPS and each.name not in used for each in function.instructions)


def spill_size(function: Function) -> int:
    """Enough for all that may be a pointer, and is live at any one call."""
    flow = ControlFlow(function)
    liveness = Liveness(flow)
    registers = *function.parameters, *(each.result for each in function.instructions if each.name)
    words = {
        each.name: sum(scalar in (PTR, I64) for _, scalar in scalars_in(each.type))
        for each in registers
    }
    at_calls = (
        live
        for label in flow.order
        for instruction, live in liveness.backwards(function.blocks[label])
        if instruction.is_call
    )
    return 8 * max((sum(map(words.__getitem__, live)) for live in at_calls), default=0)
