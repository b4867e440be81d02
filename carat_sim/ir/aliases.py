"""A simple alias analysis: whether a value is the same on every trip, though the loop loads it."""

from __future__ import annotations

from carat_sim.ir.cfg import ControlFlow, Loop
from carat_sim.ir.model import ConstantExpression, Global, Instruction, Local, Value, address_terms
from carat_sim.ir.types import I8, Scalar

_PURE = ("getelementptr", "add", "sub", "mul", "shl", "sext", "zext", "trunc")
_DEEPEST = 8
_MOST_STORES = 64  # a loop with more is taken to write anything, so that the time stays linear


class Aliases:
    def __init__(self, flow: ControlFlow) -> None:
        self._flow = flow
        blocks = flow.function.blocks
        self._makers = {e.name: (e, at) for at in flow.order for e in blocks[at].instructions}
        self._stores: dict[Loop, list[Instruction] | None] = {}

    def is_steady(self, value: Value, loop: Loop, depth: int = _DEEPEST) -> bool:
        maker, label = self._makers.get(getattr(value, "name", ""), (None, ""))
        if not isinstance(value, Local) or not maker or label not in loop.blocks:
            return True
        is_pure = maker.opcode in _PURE or (
            maker.opcode == "load" and self._is_unwritten(maker, loop)
        )
        return (
            is_pure
            and depth > 0
            and all(self.is_steady(e, loop, depth - 1) for e in maker.operands)
        )

    def _is_unwritten(self, load: Instruction, loop: Loop) -> bool:
        if loop not in self._stores:
            self._stores[loop] = self._stores_in(loop)
        stores = self._stores[loop]
        is_plain = " volatile " not in load.text and " atomic " not in load.text
        return is_plain and stores is not None and not any(self._may_alias(load, e) for e in stores)

    def _stores_in(self, loop: Loop) -> list[Instruction] | None:
        """None if the loop may write anything."""
        stores = []
        for label in loop.blocks:
            for each in self._flow.function.blocks[label].instructions:
                is_harmless = each.callee.startswith("llvm.") and not each.callee.startswith(
                    "llvm.mem"
                )
                if (each.is_call and not is_harmless) or each.opcode in ("atomicrmw", "cmpxchg"):
                    return None
                if each.opcode == "store":
                    stores.append(each)
        return stores if len(stores) <= _MOST_STORES else None

    def _may_alias(self, load: Instruction, store: Instruction) -> bool:
        """C lets only a character stand for another type. Two variables never overlap."""
        stored = store.operands[0].type
        if isinstance(stored, Scalar) and I8 not in (stored, load.type) and stored is not load.type:
            return False
        (first, low), (second, other) = (
            self._origin(load.operands[0]),
            self._origin(store.operands[1]),
        )
        if first != second:
            return not (self._is_variable(first) and self._is_variable(second))
        if low is None or other is None:
            return True
        return low < other + stored.stored and other < low + load.type.stored

    def _origin(self, pointer: Value) -> tuple[Value, int | None]:
        """What a pointer is an offset from, and that offset if it is constant."""
        offset: int | None = 0
        while (maker := self._maker(pointer)) and maker.opcode == "getelementptr":
            step, terms = address_terms(maker)
            pointer, offset = maker.operands[0], None if terms or offset is None else offset + step
        return pointer, offset

    def _maker(self, value: Value) -> Instruction | None:
        if isinstance(value, ConstantExpression):
            return value.instruction
        return self._makers.get(value.name, (None, ""))[0] if isinstance(value, Local) else None

    def _is_variable(self, origin: Value) -> bool:
        maker = self._maker(origin)
        return isinstance(origin, Global) or (maker is not None and maker.opcode == "alloca")
