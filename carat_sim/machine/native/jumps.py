"""The usual longjmp, which `libc/jumps.c` makes, and what a function that calls setjmp needs."""

from __future__ import annotations

from carat_sim.ir.model import Instruction
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import calls
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare

LONGJMP = "libc_longjmp"


def clear_kept_registers(out: Emitter) -> None:
    """A move looks at them from now on, though they may not have been set."""
    for slot in out.routine.kept_for_longjmp:
        for word in range(slot.places[0].word, slot.end):
            out.store("i64", 0, "%frame", 8 * word)


def is_longjmp(out: Emitter, call: Instruction) -> bool:
    return call.callee in out.code.library and out.code.library[call.callee][1] == LONGJMP


def begin_longjmp(out: Emitter, call: Instruction) -> str:
    """All that comes before it is counted. Returns where the saved place now is."""
    if not call.arguments or out.code.wiring.meters:
        raise TooRare
    place = out.scratch(c.ffi.sizeof("SavedPlace"))
    out.save()
    out.require(out.call("longjmp_is_usual", "%cpu", out.scalar(call.operands[0]).bits, place))
    calls.call_library(out, call)
    return place


def finish_longjmp(out: Emitter, place: str, left: str) -> None:
    """The dispatcher goes on with the frame that was jumped to."""
    out.set("%cpu", "Cpu.left", left)
    out.store("i64", 0, "%uncounted")
    out.call("longjmp_go", "%cpu", place)
    out.emit(f"ret i64 {c.EXIT_AGAIN}")
