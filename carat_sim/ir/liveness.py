"""Which registers are still needed. A stopped frame holds exactly those."""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.dataflow import Analysis, solve
from carat_sim.ir.model import Block, Instruction, Local


def uses(instruction: Instruction) -> Iterator[str]:
    """The registers that an instruction or its instrumentation reads. A phi reads on the edge."""
    if instruction.opcode != "phi":
        for part in instruction.group:
            for operand in part.operands:
                if isinstance(operand, Local):
                    yield operand.name


def _step_back(live: set[str], instruction: Instruction) -> None:
    live.update(uses(instruction))
    if instruction.opcode != "phi":  # a phi has its value from the moment of the jump
        live.difference_update(part.name for part in instruction.group)


class Liveness:
    def __init__(self, flow: ControlFlow) -> None:
        self._on_edges: dict[str, set[str]] = {label: set() for label in flow.order}
        for label in flow.order:
            for phi in flow.function.blocks[label].phis:
                for value, source in zip(phi.operands, phi.labels, strict=True):
                    if isinstance(value, Local) and source in self._on_edges:
                        self._on_edges[source].add(value.name)
        nothing: frozenset[str] = frozenset()
        self._at_exit = solve(flow, Analysis(False, nothing, frozenset.union, self._at_entry))

    def _walk_back(self, block: Block, at_exit: frozenset[str], index: int) -> set[str]:
        live = self._on_edges[block.label] | at_exit
        for instruction in reversed(block.instructions[index:]):
            _step_back(live, instruction)
        return live

    def backwards(self, block: Block) -> Iterator[tuple[Instruction, set[str]]]:
        """Each instruction from the last, with what is live before it. The set is reused."""
        live = self._on_edges[block.label] | self._at_exit[block.label]
        for instruction in reversed(block.instructions):
            _step_back(live, instruction)
            yield instruction, live

    def _at_entry(self, block: Block, at_exit: frozenset[str]) -> frozenset[str]:
        live = self._walk_back(block, at_exit, 0)
        return frozenset(live.difference(phi.name for phi in block.phis))

    def before(self, block: Block, index: int) -> set[str]:
        """The registers that are live just before the block's instruction `index`."""
        return self._walk_back(block, self._at_exit[block.label], index)
