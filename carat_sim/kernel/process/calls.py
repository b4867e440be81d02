"""The calls that the kernel itself makes: constructors, main, exit handlers and signal handlers."""

from __future__ import annotations

from carat_sim.ir.types import PTR
from carat_sim.kernel.process.process import Call
from carat_sim.machine.frames import Context
from carat_sim.machine.interpreter import interpreter, linkage
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import pointer_of, word_of
from carat_sim.runtime.allocations import AllocationTable


def enter(machine: Machine, table: AllocationTable, context: Context, call: Call) -> None:
    """Begin a call, which interrupts the newest frame if there is one. A library call also ends."""
    arguments = []
    for argument, type_ in zip(call.arguments, call.signature.parameters, strict=True):
        if type_ is PTR:
            pointer = table.from_handle(pointer_of(argument))
            argument = word_of(pointer.address, pointer.identity)
        arguments.append(argument)
    context.raw.passed.which = 0  # any taints were for another call
    run = interpreter.running(machine, context)
    name = linkage.function_at(context, Pointer(call.function))
    if not (callee := context.code.definition(name)):
        context.result = linkage.call_library(run, name, call.signature, context.in_use, arguments)
        return
    linkage.enter(run, callee, call.signature, context.in_use, arguments)
    if interrupted := next(context.frames(1), None):
        interrupted.raw.flags |= c.INTERRUPTED
