"""C objects, and reading them. Nothing here is checked by a back end, or counted."""

from __future__ import annotations

from dataclasses import dataclass, replace

from carat_sim.errors import UsageError
from carat_sim.ir.c_types import CType, Member
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine import floats
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, TAG_SHIFT, WORD, Pointer

_FLOAT_BITS = {2: 16, 4: 32, 8: 64, 16: 80}


@dataclass(frozen=True)
class Object:
    """It is in memory, or has its bytes at hand, or else has been optimised out."""

    type: CType
    address: int | None = None
    data: bytes | None = None
    identity: int = 0  # of the allocation that a pointer in `data` came from
    bits: tuple[int, int] | None = None  # a bit-field's offset and width
    is_unwritten: bool = False  # of a variable that has no address, and no value yet

    def part(self, type_: CType, offset: int) -> Object:
        if self.address is not None:
            return Object(type_, self.address + offset & WORD)
        return Object(type_, data=self.data and self.data[offset:])

    def member(self, member: Member) -> Object:
        offset, inside = divmod(member.offset, 8)
        part = self.part(member.type, offset)
        return replace(part, bits=(inside, member.width)) if member.width else part

    @property
    def size(self) -> int:
        return -(-sum(self.bits) // 8) if self.bits else self.type.size


def holding(type_: CType, number: int | float, identity: int = 0) -> Object:
    """A number, converted as C would."""
    if type_.kind == "float":
        width = _FLOAT_BITS[type_.size]
        bits = floats.to_bits(floats.round_to(float(number), width), width)
    else:
        bits = int(bool(number) if type_.kind == "bool" else number) % (1 << 8 * type_.size)
    return Object(type_, data=bits.to_bytes(type_.size, "little"), identity=identity)


class ObjectMemory:
    """One process's view."""

    def __init__(self, kernel: Kernel, process: int) -> None:
        self.kernel, self._process = kernel, process

    def meaning(self, address: int) -> int:
        """The address that a synonym stands for. Any other stands for itself."""
        return self.kernel.space.meaning(self._process, Pointer(address)).address

    def room_at(self, address: int) -> int:
        """How many bytes of its allocation there are from an address on."""
        address = self.meaning(address)
        block = self.kernel.table.containing(address)
        return block.end - address if block else 0

    def require(self, address: int, size: int) -> None:
        if self.room_at(address) < max(size, 1):
            why = "it is through a null pointer" if address < PAGE else "no live object has it all"
            raise UsageError(f"cannot read memory at {address:#x}: {why}")

    def bytes_at(self, address: int, size: int) -> bytes:
        self.require(address, size)
        return self.kernel.space.peek(address, size, self._process)

    def unwritten(self, found: Object, most: int) -> list[bool]:
        """For each of its first bytes, whether the checker knows that it was never written."""
        size = min(found.size, most)
        block = self.kernel.table.containing(found.address or 0)
        if found.address is None or not block:
            return [found.is_unwritten] * size
        return block.unwritten(found.address, size)

    def bytes_of(self, found: Object, most: int = WORD) -> bytes:
        size = min(found.size, most)
        if found.address is not None:
            return self.bytes_at(found.address, size)
        if found.data is None or len(found.data) < size:
            raise UsageError("its value has been optimised out; -O0 keeps every variable")
        return found.data[:size]

    def number(self, found: Object) -> int | float:
        bits = int.from_bytes(self.bytes_of(found), "little")
        width = 8 * found.type.size
        if found.type.kind == "float":
            width = _FLOAT_BITS[found.type.size]
            return float(floats.round_to(floats.from_bits(bits % (1 << width), width), 64))
        if found.bits:
            offset, width = found.bits
            bits = bits >> offset & (1 << width) - 1
        return signed(bits, width) if found.type.is_signed else bits

    def pointer(self, found: Object) -> Pointer:
        address = int(self.number(found))
        if found.address is None:
            return Pointer(address, found.identity)
        for _, at, _ in self.kernel.space.pieces(found.address, 1, self._process):
            if stored := self.kernel.escapes.at(at):
                return stored
        return Pointer(address)

    def has_returned(self, pointer: Pointer) -> bool:
        """Whether it is known to point to a local variable that has gone."""
        is_local = pointer.identity >> TAG_SHIFT
        return (
            bool(is_local) and not self.kernel.machine.call(c.object_now, pointer.identity).is_live
        )

    def behind(self, pointer: Pointer) -> int:
        """In the middle of a move, a patched pointer is ahead of the bytes that it means."""
        origin = self.kernel.table.live(pointer.target)
        return self.kernel.names.behind(origin, pointer.address) if origin else pointer.address

    def pointee(self, found: Object) -> Object:
        pointer = self.pointer(found)
        if not pointer.address:
            raise UsageError("it is a null pointer")
        if pointer.target and not self.kernel.table.live(pointer.target):
            raise UsageError("it points to a block that has been freed")
        address = self.behind(pointer)
        return Object(found.type.element, address)
