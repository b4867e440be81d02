"""A user's own guard optimiser. It sees a function as plain data, and its word is final."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import Fate, Guard, is_real_call
from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.model import Constant, Local
from carat_sim.ir.printer import print_operand
from carat_sim.plug_ins import blaming, plug_in

Step = tuple[object, ...]


def _outline(flow: ControlFlow, guards: list[Guard]) -> dict[str, tuple[list[Step], list[str]]]:
    numbers = {guard.check: number for number, guard in enumerate(guards)}
    blocks = {}
    for label in flow.order:
        steps: list[Step] = []
        for instruction in flow.function.blocks[label].instructions:
            for number in (numbers[each] for each in instruction.before if each in numbers):
                guard = guards[number]
                assert guard.pointer and isinstance(guard.size, Constant)
                pointer = print_operand(guard.pointer).partition(" ")[2]
                steps.append(("guard", number, pointer, guard.size.bits, guard.kind))
            if is_real_call(instruction):
                steps.append(("call",))
            if instruction.name is not None:
                steps.append(("define", print_operand(instruction.result).partition(" ")[2]))
        blocks[label] = steps, flow.successors[label]
    return blocks


def run_plug_in(name: str, flow: ControlFlow, all_guards: list[Guard]) -> None:
    guards = [
        each
        for each in all_guards
        if each.pointer and isinstance(each.size, Constant) and each.block.label in flow.rank
    ]
    loops = [
        (entries[0], loop.header, sorted(loop.blocks))
        for loop in dict.fromkeys(flow.innermost_loop.values())
        if len(entries := flow.entries(loop)) == 1 and len(flow.successors[entries[0]]) == 1
    ]
    defined_in = {i.name: b for b in flow.order for i in flow.function.blocks[b].instructions}
    for guard in guards:
        guard.reason = "the plug-in left it"
    optimise = plug_in(name, "optimiser")
    with blaming(f"the optimiser {name}", optimise):
        decisions = optimise(_outline(flow, guards), sorted(loops))
        for number, label in sorted(decisions.items()):
            guard = guards[number]
            guard.fate, guard.reason = Fate.REMOVED, "the plug-in removed it"
            if label is not None:
                maker = isinstance(guard.pointer, Local) and defined_in.get(guard.pointer.name)
                if maker and not flow.dominates(maker, label):
                    raise ValueError(f"the pointer of guard {number} does not exist yet in {label}")
                hoisted = hooks.call(guard.check.callee, *guard.check.arguments)
                flow.function.blocks[label].terminator.before.append(hoisted)
                guard.fate, guard.reason = Fate.HOISTED, f"the plug-in moved it to {label}"
            guard.check.operands = hooks.call(
                hooks.BOUND + guard.kind, *guard.check.arguments
            ).operands
