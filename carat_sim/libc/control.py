"""Leaving: exit, abort and assert."""

from __future__ import annotations

from carat_sim.ir.model import Signature
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process.loader import PROCEDURE
from carat_sim.kernel.process.process import Call
from carat_sim.kernel.process.sys_processes import leave
from carat_sim.libc.abi import Int, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.traps import Fatal, unsupported

_HANDLER = Signature(VOID, (PTR,))


@export()
def exit_(c: Libc, status: Int) -> None:
    raise leave(c.task, status)


@export()
def atexit(c: Libc, handler: Ptr) -> Int:
    c.process.at_exit.append(Call(handler.address, PROCEDURE))
    return 0


@export()
def __cxa_atexit(c: Libc, handler: Ptr, argument: Ptr) -> Int:
    c.process.at_exit.append(Call(handler.address, _HANDLER, (c.table.handle(argument),)))
    return 0


@export("abort")
def __sim_abort(c: Libc) -> None:
    raise Fatal("abort", c.state.get("abort", "the program called abort"))


@export()
def __assert_fail(c: Libc, expression: Ptr) -> None:
    raise Fatal(
        "abort", f"assertion failed: {c.memory.string(expression).decode(errors='replace')}"
    )


@export()
def __sim_unsupported(c: Libc, what: Ptr) -> None:
    raise unsupported(c.memory.string(what).decode(errors="replace"))
