"""Where each thread is, in the source and in the IR. A view holds only until the next step."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from carat_sim.compiler import hooks
from carat_sim.ir.debug import Location
from carat_sim.ir.model import Value
from carat_sim.ir.printer import print_instruction, print_operand
from carat_sim.ir.types import PTR, IntType, Type
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.naming import register_name
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Frame
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import Datum, pointer_of
from carat_sim.simulator.views import shown

_CLUTTER = re.compile(r", !\w+ !\d+|, align \d+| #\d+| (?:noundef|inbounds|nsw|nuw|noalias)\b")


@dataclass(frozen=True)
class IrLine:
    kind: str  # label, instruction, guard or tracking
    text: str
    pc: int
    location: Location | None
    fate: str = ""  # of a guard, with its reason
    reason: str = ""


@dataclass(frozen=True)
class Register:
    name: str
    value: str
    target: int  # the allocation that it points to, or 0


@dataclass(frozen=True)
class StackFrame:
    function: str
    pc: int
    location: Location | None
    registers: list[Register]
    is_library: bool


@dataclass(frozen=True)
class ThreadState:
    id: int
    process: int
    is_current: bool
    waiting_for: str | None
    depth: int
    frames: list[StackFrame]  # the innermost few


class CodeView:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        current = kernel.scheduler.current
        self._context = current.context if current and current.context.has_frames else None

    @property
    def sources(self) -> dict[str, str]:
        programs = [code.program for code in self._kernel.names.codes.values()]
        return {name: text for each in reversed(programs) for name, text in each.sources.items()}

    @property
    def location(self) -> Location | None:
        """The innermost place of the running thread that is in the user's own source."""
        frames = self._context.own_frames() if self._context else ()
        return next(filter(None, (frame.routine.sites[frame.pc].place for frame in frames)), None)

    def listing(self) -> tuple[str, list[IrLine], int]:
        """The running function's name, its IR, and the `pc` of its next instruction."""
        if not self._context or not (frame := self._context.own_top):
            return "", [], 0
        code = self._context.code
        return code.program.shown(frame.routine.name), _listing(code, frame.routine.name), frame.pc

    def has_code(self, file: str, line: int) -> bool:
        """Whether a breakpoint on a line could ever be reached."""
        codes = set(self._kernel.names.codes.values())
        return any((file, line) in _lines_with_code(code, file) for code in codes)

    def threads(self, most_frames: int = 20) -> list[ThreadState]:
        scheduler = self._kernel.scheduler
        return [
            ThreadState(
                thread.number,
                thread.process.number,
                thread is scheduler.current,
                self._kernel.names.awaited_by(thread.context),
                thread.context.depth,
                [
                    self._frame(thread.context.code, f)
                    for f in islice(thread.context.own_frames(), most_frames)
                ],
            )
            for thread in scheduler.threads.values()
        ]

    def _frame(self, code: Code, frame: Frame) -> StackFrame:
        routine = frame.routine
        registers = [
            self._register(register_name(code, routine, name), value, routine.slots[name].type)
            for name, value in frame.registers().items()
        ]
        place = routine.sites[frame.pc].place
        is_library = place is None and routine.function.location is not None
        return StackFrame(code.program.shown(routine.name), frame.pc, place, registers, is_library)

    def _register(self, name: str, value: Datum, type_: Type) -> Register:
        if isinstance(value, Pointer) and (target := self._kernel.table.get(value.target)):
            called = self._kernel.names.pointer(target, value.address, is_brief=True)
            text = f"{value.address:#x} → {called}{' (freed)' if target.is_freed else ''}"
            return Register(name, text, target.identity)
        if type_ is PTR:
            return Register(name, f"{pointer_of(value).address:#x}" if value else "null", 0)
        if isinstance(type_, IntType):
            bits = pointer_of(value).address
            return Register(
                name, str(signed(bits, type_.bits) if type_.bits > 1 else bool(bits)), 0
            )
        return Register(name, str(shown(value, type_)), 0)


@lru_cache(maxsize=16)
def _lines_with_code(code: Code, file: str) -> set[tuple[str, int]]:
    sites = (site for name in code.program.own_functions() for site in code.named(name).sites)
    return {
        (file, s.place.line) for s in sites if s.starts_line and s.place and s.place.file == file
    }


def _without_type(operand: Value) -> str:
    return print_operand(operand).removeprefix(f"{operand.type} ")


@lru_cache(maxsize=64)
def _listing(code: Code, function: str) -> list[IrLine]:
    routine = code.named(function)
    lines = []
    guards = {guard.check: guard for guard in code.pipeline.function(function).guards}
    for pc, (step, site) in enumerate(zip(routine.steps, routine.sites, strict=True)):
        if routine.starts[step.block.label] == pc:
            lines.append(IrLine("label", f"{step.block.label}:", pc, None))
        for part in step.instruction.group:
            if part is step.instruction:
                text = _CLUTTER.sub("", " ".join(print_instruction(part).split()))
                lines.append(IrLine("instruction", text, pc, site.place))
            elif guard := guards.get(part):
                checked = (each for each in (guard.pointer, guard.size) if each)
                operands = ", ".join(map(_without_type, checked))
                text = f"guard {guard.kind} {operands}"
                lines.append(IrLine("guard", text, pc, site.place, guard.fate.value, guard.reason))
            elif not part.callee.startswith(hooks.SPAN):
                name = part.callee.removeprefix("carat.").replace(".", " ").replace("_", " ")
                first = "".join(map(_without_type, part.arguments[:1]))
                is_check = part.callee.startswith((hooks.EARLY, hooks.CHECK_OBJECT))
                kind = "guard" if is_check else "tracking"
                lines.append(IrLine(kind, f"{name} {first}".strip(), pc, site.place))
    return lines
