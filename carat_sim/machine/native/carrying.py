"""Values that optimised code carries from one tree into the next, in the host's registers.

At a root every register is in its slot, but reading one straight after writing it is slow. That
would happen to each phi, and to the result of each call. So these also go in a variable, which
LLVM turns into a phi of its own.
"""

from __future__ import annotations

from carat_sim.ir.model import Local
from carat_sim.ir.types import Scalar
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import llvm_type
from carat_sim.machine.steps import Kind

_MOST_CARRIED = 5


class Carried:
    """Into the root at `pc`."""

    def __init__(self, out: Emitter, pc: int) -> None:
        self._out = out
        steps = out.routine.steps
        block = steps[pc].block
        if out.is_draft:
            makers = []
        elif pc == out.routine.starts[block.label]:
            makers = list(block.phis)
        else:
            makers = [steps[pc - 1].instruction] if steps[pc - 1].kind is Kind.CALL else []
        self._variables: dict[Local, str] = {}
        for maker in makers[:_MOST_CARRIED]:
            if maker.name is not None and isinstance(maker.type, Scalar) and maker.type.bits <= 64:
                self._variables[maker.result] = variable = f"%{out.fresh()}"
                out.allocas.append(f"{variable} = alloca {llvm_type(maker.type)}")

    def __bool__(self) -> bool:
        return bool(self._variables)

    def put(self) -> None:
        """On the way to the root."""
        for register, variable in self._variables.items():
            word = self._out.scalar(register)
            self._out.store(word.llvm, word.bits, variable)

    def take(self) -> None:
        """At the root."""
        for register, variable in self._variables.items():
            word = self._out.scalar(register)
            bits = self._out.load(word.llvm, variable)
            self._out.path.known[register.name] = [word._replace(bits=bits)]
