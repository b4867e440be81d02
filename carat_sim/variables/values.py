"""An object as a person sees it. Its text is what gdb would print."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from carat_sim.errors import UsageError
from carat_sim.variables.objects import Object, ObjectMemory

MOST_SHOWN = 200  # elements, members or characters
_ESCAPES = {7: "\\a", 8: "\\b", 9: "\\t", 10: "\\n", 11: "\\v", 12: "\\f", 13: "\\r", 92: "\\\\"}


def _quoted(data: bytes, quote: str) -> str:
    def spelt(letter: str) -> str:
        if letter == quote:
            return f"\\{quote}"
        if ord(letter) in _ESCAPES or letter.isprintable():
            return _ESCAPES.get(ord(letter), letter)
        return "".join(f"\\{byte:03o}" for byte in letter.encode(errors="surrogateescape"))

    return quote + "".join(map(spelt, data.decode(errors="surrogateescape"))) + quote


def _string(data: bytes) -> str:
    text, end, _ = data.partition(b"\0")
    more = "..." if not end and len(text) == MOST_SHOWN else ""
    return _quoted(text, '"') + more


def _letters(data: bytes, unwritten: list[bool]) -> str:
    """All of an array, less the zeros and the junk at its end."""
    matter = (at for at, byte in enumerate(data) if byte and not unwritten[at])
    length = max(matter, default=-1) + 1
    return _quoted(data[:length], '"') + ("..." if length == MOST_SHOWN else "")


def _parts(found: Object) -> Iterator[tuple[str, Object]]:
    element = found.type.element
    for index in range(found.type.size // (element.size or 1) if found.type.kind == "array" else 0):
        yield f"[{index}]", found.part(element, index * element.size)
    for member in found.type.members():
        yield f"<{member.type.name}>" if member.is_base else member.name, found.member(member)


class Value:
    """Its `children` can be asked for only until the next step."""

    def __init__(self, memory: ObjectMemory, name: str, found: Object) -> None:
        self._memory, self._found, self._budget = memory, found, MOST_SHOWN
        self.name, self.type, self.address = name, found.type.name, found.address
        self.text = self._text(found)
        self.target, self.points_to = self._target()

    def __repr__(self) -> str:
        return f"Value({self.name} = {self.text})"

    @cached_property
    def children(self) -> list[Value]:
        """Its members or its first elements; for a pointer, those of what it points to."""
        found = self._found
        if found.type.kind in ("pointer", "reference"):
            try:
                found = self._memory.pointee(found)
            except UsageError:
                return []
            if found.type.size and found.type.kind not in ("array", "record"):
                return [Value(self._memory, f"*{self.name}", found)]
        return [Value(self._memory, *each) for each in islice(_parts(found), MOST_SHOWN)]

    def _target(self) -> tuple[int, str]:
        """The allocation that a pointer points to, and what to say of it."""
        if self._found.type.kind not in ("pointer", "reference") or self.text.startswith("<"):
            return 0, ""
        kernel = self._memory.kernel
        pointer = self._memory.pointer(self._found).without_epoch()
        if not (block := kernel.table.get(pointer.target)):
            return 0, "a freed block" if pointer.target else ""
        if block.is_freed:
            return 0, f"{kernel.names.allocation(block, is_brief=True)} (freed)"
        if self._memory.has_returned(pointer):
            return 0, "a variable whose function has returned"
        address = self._memory.behind(pointer)
        name = kernel.names.pointer(block, address, is_brief=True)
        is_astray = not block.address <= address <= block.end
        if is_astray and any(identity == block.identity for _, identity in kernel.moves.stale):
            name = f"{kernel.names.allocation(block, is_brief=True)} (stale: it has moved)"
        places = kernel.space.pieces(address, 1, kernel.allocator.viewer(block))
        is_out = any(at >= kernel.machine.memory.size for _, at, _ in places)
        return block.identity, f"{name} (swapped out)" if is_out else name

    def _text(self, found: Object) -> str:
        self._budget -= 1
        if found.address is None and len(found.data or b"") < max(found.size, 1):
            return "<optimized out>"
        if found.is_unwritten:
            return "<never written>"
        try:
            return self._text_of_kind(found)
        except UsageError:
            return "<unreadable>"

    def _text_of_kind(self, found: Object) -> str:
        type_, memory = found.type, self._memory
        if type_.kind == "array" and type_.element.kind == "char" and type_.size:
            return _letters(memory.bytes_of(found, MOST_SHOWN), memory.unwritten(found, MOST_SHOWN))
        if type_.kind == "function" or (type_.kind == "array" and not type_.size):
            return self._address(found.address or 0)
        if type_.kind in ("array", "record"):
            return self._braces(found)
        if type_.kind in ("pointer", "reference"):
            return self._pointer(found)
        number = memory.number(found)
        if isinstance(number, float):
            return f"{number:.{9 if type_.size == 4 else 17}g}"
        if type_.kind == "char":
            return (
                f"{number} " + _quoted(memory.bytes_of(found), "'")
                if not found.bits
                else str(number)
            )
        names = {0: "false", 1: "true"} if type_.kind == "bool" else type_.enumerators
        return names.get(number, str(number))

    def _braces(self, found: Object) -> str:
        texts: list[str] = []
        for name, part in _parts(found):
            if self._budget < 0:
                return f"{{{', '.join(texts)}...}}"
            is_named = name and found.type.kind == "record"
            texts.append(f"{name} = {self._text(part)}" if is_named else self._text(part))
        return f"{{{', '.join(texts)}}}"

    def _address(self, address: int) -> str:
        thread = self._memory.kernel.scheduler.current
        entry = thread.context.image.entry_at(address) if thread else None
        if thread and isinstance(entry, str):
            return f"{address:#x} <{thread.context.code.program.shown(entry)}>"
        return f"{address:#x}"

    def _pointer(self, found: Object) -> str:
        memory = self._memory
        text = self._address(memory.pointer(found).address)
        try:
            if found.type.kind == "reference":
                return (
                    f"@{text}: {self._text(memory.pointee(found)) if self._budget > 0 else '...'}"
                )
            if found.type.element.kind == "char":
                start = memory.pointee(found).address or 0
                size = min(memory.room_at(start), MOST_SHOWN)
                return f"{text} {_string(memory.bytes_at(start, size))}"
        except UsageError:
            pass  # the address is all that there is to show
        return text
