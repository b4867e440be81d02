"""The runtime functions that passes insert calls to. `docs/compiler.md` describes each."""

from __future__ import annotations

from carat_sim.ir.model import Constant, Global, Instruction, Value
from carat_sim.ir.types import I64, VOID, Type

GUARD = "carat.guard."  # + load, store or call: check now, and fault
RECHECK = "carat.recheck."  # + the same: check only if an early guard does not cover it
BOUND = "carat.bound."  # + load or store: no guard is left, but physical memory still ends
EARLY = "carat.early."  # + the same: check a whole range ahead of time, and never fault
ONCE = "carat.once."  # + load or store: check only on the first trip, or if the address is new
FORGET = "carat.forget"  # before a loop: the next trip is a first one
SPAN = "carat.span."  # + an operation: work out that range

CHECK_OBJECT = "carat.object.check."  # + load or store: the access must be in its pointer's object
CHECK_FOR_LIBRARY = "carat.object.library."  # the same in the shared library, for the checker too
NEW_OBJECT = "carat.object.new"  # after an alloca
MOVE_BOUNDS = "carat.object.bounds"  # a pointer is loaded or stored, and its bounds go with it

PROXY = "carat.toast.proxy."  # + read or write, the memory type, its consistency
FLUSH = "carat.toast.clflush"
FENCE = "carat.toast.mfence"
ALLOCATION = "carat.track.allocation"
FREE = "carat.track.free"
ESCAPE = "carat.track.escape"
LEAVE = "carat.track.leave"
LEAVE_LIBRARY = "carat.track.library_leave"
RANGE_TEST = "carat.track.range_test"
OFFSET_TEST = "carat.track.offset_test"


def call(name: str, *arguments: Value | int, result: Type = VOID) -> Instruction:
    operands = [
        Constant(each % (1 << 64), I64) if isinstance(each, int) else each for each in arguments
    ]
    return Instruction("call", result, [*operands, Global(name)])
