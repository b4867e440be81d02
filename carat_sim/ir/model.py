"""Values, instructions, blocks and functions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from carat_sim.ir.types import OPAQUE, PTR, VOID, StructType, Type, bits_of, member


@dataclass(frozen=True, slots=True)
class Local:
    """An SSA register: a parameter, or the result of an instruction."""

    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class Global:
    """The address of a global variable or a function."""

    name: str
    type: Type = PTR


@dataclass(frozen=True, slots=True)
class Constant:
    """A scalar, as its unsigned bit pattern. Zero also stands for null, undef and poison."""

    bits: int
    type: Type

    @property
    def signed(self) -> int:
        half = 1 << bits_of(self.type) - 1
        return (self.bits ^ half) - half


@dataclass(frozen=True, slots=True)
class Unwritten(Constant):
    """What a variable holds at -Og until it is given a value. It is 0, but the checker knows it."""

    variable: str


@dataclass(frozen=True, slots=True)
class Aggregate:
    elements: tuple[Value, ...]
    type: Type


@dataclass(frozen=True, slots=True)
class Bytes:
    data: bytes
    type: Type


@dataclass(frozen=True, slots=True)
class ConstantExpression:
    instruction: Instruction
    type: Type


@dataclass(frozen=True, slots=True)
class BlockAddress:
    function: str
    label: str
    type: Type = PTR


@dataclass(frozen=True, slots=True)
class InlineAssembly:
    text: str
    type: Type = OPAQUE

    @property
    def brief(self) -> str:
        return f"'{' '.join(self.text.split())[:60]}'"


Value = (
    Local
    | Global
    | Constant
    | Aggregate
    | Bytes
    | ConstantExpression
    | BlockAddress
    | InlineAssembly
)


@dataclass(frozen=True, slots=True)
class Signature:
    """What a call passes, or what a function takes."""

    result: Type
    parameters: tuple[Type, ...]
    by_value: tuple[tuple[int, Type, int], ...] = ()  # (position, pointee, alignment)
    variadic: bool = False


@dataclass(eq=False, slots=True)
class Instruction:
    """One instruction, with the guards and tracking calls that passes have put around it.

    A call's operands are its arguments, then its callee. A phi's operands pair up with its
    `labels`; a switch's are the value and then the cases, and its first label is the default.
    An added call that has a label runs only if the jump that it precedes goes there.
    """

    opcode: str
    type: Type = VOID
    operands: list[Value] = field(default_factory=list)
    name: str | None = None
    labels: list[str] = field(default_factory=list)
    predicate: str = ""  # of a comparison or an atomicrmw; the reason, for `unsupported`
    element: Type = VOID  # what an alloca holds, or a getelementptr steps over
    indices: tuple[int, ...] = ()
    align: int = 1
    space: int = 0  # the address space of the pointer that it accesses
    signature: Signature | None = None
    named: int | None = None  # of a variadic call: how many arguments come before the `...`
    location: int | None = None  # the number of its !dbg node
    text: str = ""
    before: list[Instruction] = field(default_factory=list)
    after: list[Instruction] = field(default_factory=list)
    records: tuple[str, ...] = ()  # the `#dbg_` lines just before it, which say where variables are

    @property
    def is_call(self) -> bool:
        return self.opcode == "call"

    @property
    def callee(self) -> str:
        """The name that a direct call names, and otherwise the empty string."""
        if self.opcode == "call" and isinstance(self.operands[-1], Global):
            return self.operands[-1].name
        return ""

    @property
    def arguments(self) -> list[Value]:
        return self.operands[:-1]

    @property
    def result(self) -> Local:
        assert self.name is not None
        return Local(self.name, self.type)

    @property
    def group(self) -> list[Instruction]:
        """The instruction with its instrumentation. No event falls inside a group."""
        return [*self.before, self, *self.after]

    def attached(self, callee: str) -> Instruction | None:
        return next((call for call in (*self.before, *self.after) if call.callee == callee), None)


@dataclass(eq=False, slots=True)
class Block:
    label: str
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> list[str]:
        return list(dict.fromkeys(self.terminator.labels))

    @property
    def phis(self) -> Iterator[Instruction]:
        for instruction in self.instructions:
            if instruction.opcode != "phi":
                return
            yield instruction


@dataclass(eq=False)
class Function:
    name: str
    signature: Signature
    parameters: list[Local]
    blocks: dict[str, Block]
    variables: dict[str, int]  # register name -> the debug node of the variable that it holds
    location: int | None

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    @property
    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block.instructions

    def definitions(self) -> dict[str, Instruction]:
        return {each.name: each for each in self.instructions if each.name is not None}


@dataclass(frozen=True)
class GlobalVariable:
    name: str
    type: Type
    initializer: Value | None  # None if it is only declared
    constant: bool
    thread_local: bool
    weak: bool
    align: int
    debug: int | None


def address_terms(gep: Instruction) -> tuple[int, list[tuple[Value, int]]]:
    """A getelementptr as `base + offset + sum(index * scale)`."""
    offset, within = 0, None
    terms: list[tuple[Value, int]] = []
    for index in gep.operands[1:]:
        if isinstance(within, StructType):
            chosen = index.elements[0] if isinstance(index, Aggregate) else index
            assert isinstance(chosen, Constant)
            offset += within.offsets[chosen.bits]
            within = within.fields[chosen.bits]
            continue
        within = gep.element if within is None else member(within, 0)
        if not isinstance(index, Constant):
            terms.append((index, within.size))
        elif index.bits:
            offset += index.signed * within.size
    return offset, terms
