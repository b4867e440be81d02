"""The grammar of instructions and function headers."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir import types
from carat_sim.ir.model import Constant, Instruction, Local, Signature
from carat_sim.ir.parse_values import CASTS, ValueParser
from carat_sim.ir.tokens import UnreadableError, name_of
from carat_sim.ir.types import I1, I32, OPAQUE, PTR, Type, VectorType

BINARY = {
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fadd", "fsub", "fmul", "fdiv", "frem",
}  # fmt: skip
_ACCESSED = {"load": 0, "store": 1, "atomicrmw": 0, "cmpxchg": 0}  # which operand is the pointer
_FAST_MATH = {"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "samesign"}


class InstructionParser(ValueParser):
    def instruction(self) -> Instruction:
        """instruction: [%name =] opcode ... [, align N] [, !dbg !N]"""
        made = Instruction("")
        if self.peek(1) == "=":
            made.name, _ = name_of(self.take()), self.take()
        if self.peek() in ("tail", "musttail", "notail"):
            self.take()
        made.opcode = self.take()
        location = self.following("!dbg")
        made.location = int(location[1:]) if location else None
        try:
            if made.opcode not in _GRAMMAR:
                raise UnreadableError(f"the instruction '{made.opcode}'")
            _GRAMMAR[made.opcode](self, made)
        except UnreadableError as reason:
            # It only matters if the program gets there.
            return Instruction(
                "unsupported", OPAQUE, name=made.name, predicate=str(reason), location=made.location
            )
        return made

    def header(self) -> tuple[Signature, list[Local]]:
        """header: define attributes type @name ( {type attributes %name} [...] )"""
        self.skip_to_type()
        result = self.type()
        self.take()
        self.take()
        parameters: list[Local] = []
        by_value, variadic = [], False
        while self.separated(")"):
            if variadic := self.accept("..."):
                continue
            type_ = self.type()
            pointee, align = self.attributes()
            if pointee:
                by_value.append((len(parameters), pointee, align))
            parameters.append(Local(name_of(self.take()), type_))
        taken = tuple(parameter.type for parameter in parameters)
        return Signature(result, taken, tuple(by_value), variadic), parameters

    def _more(self) -> bool:
        """Pass a comma, if another operand follows it."""
        following = self.peek(1)
        return following not in ("align", "addrspace") and following[:1] != "!" and self.accept(",")

    def _label(self) -> str:
        self.expect("label")
        return name_of(self.take())

    def _operand_of(self, made: Instruction) -> None:
        type_ = self.type()
        if len(made.operands) == _ACCESSED.get(made.opcode):
            made.space = self.space
        made.operands.append(self.value(type_))

    def _operands(self, made: Instruction) -> None:
        """opcode flags operand {, operand}; the result has the first operand's type"""
        self.skip_to_type()
        self._operand_of(made)
        while self._more():
            self._operand_of(made)
        made.type = made.operands[0].type

    def _binary(self, made: Instruction) -> None:
        """opcode flags type value, value"""
        self.skip_to_type()
        made.type = self.type()
        left = self.value(made.type)
        self.take()
        right = self.value(made.type)
        made.operands = [left, right]

    def _compare(self, made: Instruction) -> None:
        """icmp|fcmp flags predicate type value, value"""
        while self.peek() in _FAST_MATH:
            self.take()
        made.predicate = self.take()
        self._binary(made)
        made.type = _lanes_like(made.type, I1)

    def _cast(self, made: Instruction) -> None:
        """opcode flags operand to type"""
        self._operands(made)
        self.expect("to")
        made.type = self.type()

    def _typed(self, made: Instruction) -> None:
        """load|getelementptr|alloca flags type {, operand}"""
        self.skip_to_type()
        made.element = self.type()
        while self._more():
            self._operand_of(made)
        made.align = int(self.following("align") or 1)
        made.type = made.element if made.opcode == "load" else PTR
        for operand in made.operands:
            if isinstance(operand.type, VectorType):
                made.type = _lanes_like(operand.type, PTR)
        if made.opcode == "alloca" and not made.operands:
            made.operands.append(Constant(1, I32))

    def _result_from_operands(self, made: Instruction) -> None:
        if made.opcode == "atomicrmw":
            self.accept("volatile")
            made.predicate = self.take()
        self._operands(made)
        first, second = made.operands[0].type, made.operands[1].type
        if made.opcode == "store":
            made.type = types.VOID
            made.align = int(self.following("align") or 1)
        elif made.opcode == "cmpxchg":
            made.type = types.struct_type((second, I1))
        elif made.opcode == "extractelement":
            made.type = types.member(first, 0)
        elif made.opcode == "shufflevector":
            assert isinstance(first, VectorType)
            made.type = _lanes_like(made.operands[2].type, first.element)
        else:
            made.type = second

    def _member(self, made: Instruction) -> None:
        """extractvalue operand {, index} | insertvalue operand, operand {, index}"""
        made.operands.append(self.operand())
        made.type = made.operands[0].type
        while self._more():
            if self.peek().isdigit():
                made.indices += (int(self.take()),)
            else:
                made.operands.append(self.operand())
        if made.opcode == "extractvalue":
            for index in made.indices:
                made.type = types.member(made.type, index)

    def _phi(self, made: Instruction) -> None:
        """phi type [value, %label] {, [value, %label]}"""
        self.skip_to_type()
        made.type = self.type()
        while self.accept("["):
            value = self.value(made.type)
            self.take()
            label = self.take()
            self.take()
            made.operands.append(value)
            made.labels.append(name_of(label))
            self.accept(",")

    def _branch(self, made: Instruction) -> None:
        """br, switch and indirectbr: a mix of operands and `label %name`"""
        while self.peek() and self.peek()[0] != "!":
            if self.peek() == "label":
                made.labels.append(self._label())
            elif self.peek() in (",", "[", "]"):
                self.take()
            else:
                made.operands.append(self.operand())

    def _return(self, made: Instruction) -> None:
        if not self.accept("void"):
            made.operands.append(self.operand())

    def _nothing(self, made: Instruction) -> None:
        """fence and unreachable have no operands."""

    def _call(self, made: Instruction) -> None:
        """call attributes type [(types)] callee ( {type attributes value} )"""
        self.skip_to_type()
        made.type = self.type()
        if self.accept("("):
            count = 0
            while self.separated(")"):
                if self.accept("..."):
                    made.named = count
                else:
                    self.type()
                    count += 1
        callee = self.value(PTR)
        self.expect("(")
        by_value = []
        while self.separated(")"):
            if (type_ := self.type()) is OPAQUE:
                self._skip_metadata()
                made.operands.append(Constant(0, I32))
                continue
            pointee, align = self.attributes()
            if pointee:
                by_value.append((len(made.operands), pointee, align))
            made.operands.append(self.value(type_))
        passed = tuple(argument.type for argument in made.operands)
        made.signature = Signature(made.type, passed, tuple(by_value))
        made.operands.append(callee)

    def _invoke(self, made: Instruction) -> None:
        """invoke ... to label %normal unwind label %pad; `Module` splits it in two"""
        self._call(made)
        made.labels = [name_of(self.following(word, 2) or "") for word in ("to", "unwind")]

    def _landing_pad(self, made: Instruction) -> None:
        """landingpad type [cleanup] {catch operand | filter operand}"""
        made.type, made.predicate = self.type(), "cleanup" * self.accept("cleanup")
        while self.peek() in ("catch", "filter"):
            self.take()  # a filter is told by its operand, which is an array
            made.operands.append(self.operand())

    def _next_argument(self, made: Instruction) -> None:
        """va_arg operand, type"""
        made.operands, _, made.type = [self.operand()], self.take(), self.type()

    def _skip_metadata(self) -> None:
        while self.peek() not in (",", ")"):
            self.skip()


def _lanes_like(shape: Type, scalar: types.Scalar) -> Type:
    return types.vector_type(scalar, shape.count) if isinstance(shape, VectorType) else scalar


_P = InstructionParser
_GRAMMAR: dict[str, Callable[[InstructionParser, Instruction], None]] = {
    **dict.fromkeys(BINARY, _P._binary),
    **dict.fromkeys(CASTS, _P._cast),
    **dict.fromkeys(("icmp", "fcmp"), _P._compare),
    **dict.fromkeys(("fneg", "freeze", "insertelement"), _P._operands),
    **dict.fromkeys(("load", "getelementptr", "alloca"), _P._typed),
    **dict.fromkeys(
        ("store", "select", "atomicrmw", "cmpxchg", "extractelement", "shufflevector"),
        _P._result_from_operands,
    ),
    **dict.fromkeys(("extractvalue", "insertvalue"), _P._member),
    **dict.fromkeys(("br", "switch", "indirectbr"), _P._branch),
    **dict.fromkeys(("fence", "unreachable"), _P._nothing),
    "call": _P._call,
    "invoke": _P._invoke,
    "landingpad": _P._landing_pad,
    "resume": _P._return,
    "va_arg": _P._next_argument,
    "phi": _P._phi,
    "ret": _P._return,
}
