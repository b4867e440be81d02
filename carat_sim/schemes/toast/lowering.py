"""ToAST's pass (sections 4.1 and 4.3): each access through a typed pointer goes to a proxy.

    consistency            read         write
    default, relaxed, ra   read         write            x86-TSO already orders these
    sc                     read         write; mfence
    any, persistent        read         write; clflush, and then the mfence if sc

The paper's Table 3 gives a persistent SC write no flush. A fence orders a write but leaves it in
the cache, where a crash would lose it, so here it is flushed as well.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import accesses
from carat_sim.config import Settings
from carat_sim.ir.model import Function
from carat_sim.ir.tokens import spell
from carat_sim.schemes.toast.memory_types import memory_types
from carat_sim.schemes.toast.runtime import proxy_class

_SPACES = re.compile(r"\.p(\d+)")  # a memcpy's name has its target's, then its source's


@dataclass(frozen=True)
class Typed:
    space: int
    name: str
    consistency: str
    is_flushed: bool


@dataclass(frozen=True)
class Lowering:
    types: tuple[Typed, ...]

    def __call__(self, function: Function) -> None:
        """A proxy call takes the place of the guard, and says which memory type it is for."""
        declared = {each.space: each for each in self.types}
        for instruction in function.instructions:
            if not instruction.space and not instruction.is_call:
                continue
            made = list(accesses(instruction))
            spaces = [*map(int, _SPACES.findall(instruction.callee))][::-1] or [instruction.space]
            if not made or not declared.keys() & spaces:
                continue
            for (_, size, kind), space in zip(made, spaces, strict=True):
                type_ = declared.get(space) or Typed(0, "plain", "default", False)
                verb = "read" if kind == "load" else "write"
                name = f"{hooks.PROXY}{verb}.{spell(type_.name)}.{type_.consistency}"
                instruction.before.append(hooks.call(name, type_.space, size))
                if kind == "store" and type_.is_flushed:
                    instruction.after.append(hooks.call(hooks.FLUSH))
                if kind == "store" and type_.consistency == "sc":
                    instruction.after.append(hooks.call(hooks.FENCE))


def lowering_for(settings: Settings) -> Lowering:
    types = []
    for space, each in memory_types(settings).items():
        is_flushed = each.flushes and proxy_class(each).is_persistent
        types.append(Typed(space, each.name, each.consistency, is_flushed))
    return Lowering(tuple(types))
