"""An instruction as both tiers see it: what it costs, and what the passes have put before it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import accesses, is_real_call
from carat_sim.ir.model import Block, Constant, Instruction
from carat_sim.machine.checks.plan import Check
from carat_sim.machine.counts import Counts
from carat_sim.machine.hooks import NAMES, Hook, Operation

_JUMPS = ("br", "switch", "indirectbr", "invoked")
_TRACKING_CALLS = (hooks.ESCAPE, hooks.ALLOCATION, hooks.FREE)


class Kind(Enum):
    JUMP = auto()
    RETURN = auto()
    CALL = auto()  # one that takes a frame, which an intrinsic does not
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Step:
    instruction: Instruction
    block: Block
    kind: Kind
    cost: Counts
    library_cost: int  # the shared library's instructions are counted apart, a block at a time
    hooks: dict[str | None, list[Hook]]  # under None, or under the label that a jump must go to
    spaces: list[int]  # the memory type of each of its accesses, if a pass has found any typed
    checks: dict[str | None, list[Check]] = field(default_factory=dict)  # as for `hooks`

    def operations(self, edge: str | None) -> list[Operation]:
        return [each for hook in self.hooks.get(edge, ()) for each in hook.operations]


def step_for(
    instruction: Instruction, block: Block, first_guard: int, pc: int, in_library: bool
) -> Step:
    by_edge: dict[str | None, list[Hook]] = {}
    spaces = []
    for position, call in enumerate(instruction.before):
        if call.callee.startswith(hooks.PROXY) and isinstance(call.operands[0], Constant):
            spaces.append(call.operands[0].bits)
        for name in filter(call.callee.startswith, NAMES):
            hook = Hook(name, call, first_guard + 3 * pc + position)
            by_edge.setdefault(call.labels[0] if call.labels else None, []).append(hook)
    cost = Counts() if in_library else _cost(instruction, is_entry=pc == 0)
    apart = len(block.instructions) if in_library and instruction is block.terminator else 0
    return Step(instruction, block, _kind(instruction), cost, apart, by_edge, spaces)


def _kind(instruction: Instruction) -> Kind:
    if instruction.opcode in _JUMPS:
        return Kind.JUMP
    if instruction.opcode == "ret":
        return Kind.RETURN
    return Kind.CALL if is_real_call(instruction) else Kind.OTHER


def _cost(instruction: Instruction, is_entry: bool) -> Counts:
    kinds = [] if instruction.is_call else [kind for _, _, kind in accesses(instruction)]
    added = [call.callee for call in (*instruction.before, *instruction.after) if not call.labels]
    return Counts(
        instructions=1,
        loads=kinds.count("load"),
        stores=kinds.count("store"),
        guards=sum(name.startswith((hooks.GUARD, hooks.EARLY)) for name in added),
        tracking=sum(name in _TRACKING_CALLS for name in added),
        calls=int(is_entry),
    )
