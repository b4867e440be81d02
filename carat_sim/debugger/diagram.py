"""Frames, globals and heap blocks, as boxes whose fields point to one another.

It says what is in the picture, and not where. It looks only at the blocks that are nearest to the
variables and to one chosen block, so a large heap costs no more than a small one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from carat_sim.compiler.program import is_users_file
from carat_sim.debugger.fields import count_fields, fields_of
from carat_sim.debugger.patch_marks import PatchMarks
from carat_sim.errors import UsageError
from carat_sim.ir.c_types import VOID, CType, Types, array_of, integer, pointer_to
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.pointers import Pointer
from carat_sim.notebooks import Shown
from carat_sim.runtime.allocations import Allocation
from carat_sim.variables.objects import Object, ObjectMemory, holding
from carat_sim.variables.scope import Scope, frames_of
from carat_sim.variables.values import MOST_SHOWN, Value

GLOBALS, OTHERS = "globals", "other pointers"
_MOST_FRAMES, _MOST_VARIABLES, _MOST_OF_A_VARIABLE, _MOST_FIELDS = 3, 12, 4, 6
_SMALL_HEAP = 100  # allocations; among so few, those that have leaked are shown too
_SEARCHED_HEAP = 10_000
_WORD = pointer_to(VOID)


@dataclass(frozen=True)
class Field:
    name: str
    text: str
    address: int | None  # None in a register
    size: int
    allocation: int = 0  # which it lies in
    offset: int = 0
    target: str = ""  # the key of the box that it points to
    points_at: int = 0
    is_link: bool = False  # its type is that of a pointer to its own kind of box
    state: str = ""  # unwritten, freed or stale; or in a move, waiting, patching or patched

    def holds(self, address: int) -> bool:
        return self.address is not None and 0 <= address - self.address < self.size


@dataclass
class Box:
    key: str  # it stays the same from step to step
    kind: str  # variables, block or junk
    title: str
    note: str = ""
    allocation: int = 0
    address: int | None = None
    fields: list[Field] = field(default_factory=list)
    hidden: int = 0  # fields
    is_leaked: bool = False


@dataclass(frozen=True)
class Diagram(Shown):
    boxes: dict[str, Box]
    hidden_frames: int
    hidden_blocks: int


class Surveyor:
    """`chosen` is an allocation, and the offset in it that must be on show."""

    def __init__(self, kernel: Kernel, marks: PatchMarks, chosen: tuple[int, int]) -> None:
        self._kernel, self._table, self._marks = kernel, kernel.table, marks
        self._chosen, self._offset = marks.latest_slot() or chosen
        self._boxes: dict[str, Box] = {}
        self._types: dict[int, CType] = {}
        self._waiting: deque[tuple[Allocation, CType]] = deque()
        self._wanted = {self._chosen: [self._offset]}  # by allocation, the offsets to show

    def diagram(self, most_blocks: int) -> Diagram:
        if chosen := self._table.live(self._chosen):
            self._waiting.append((chosen, VOID))
        self._want_pointers_to(chosen)
        self._add_variables()
        self._add_blocks(most_blocks)
        if len(self._table) <= _SMALL_HEAP:
            self._waiting += ((each, VOID) for each in self._table.all() if self._is_users(each))
            self._add_blocks(most_blocks)
        self._add_other_patches()
        self._mark_leaks()
        for box in self._boxes.values():
            box.fields = list(map(self._aimed, box.fields))
        frames = sum(1 for _ in islice(frames_of(self._kernel), _MOST_FRAMES + 1))
        depth = self._kernel.scheduler.thread.context.depth if frames > _MOST_FRAMES else 0
        blocks = sum(each.kind == "block" for each in self._boxes.values())
        others = len(self._table.symbols) + len(self._kernel.contexts.by_stack)
        hidden = len(self._table) - others - blocks if blocks == most_blocks else 0
        return Diagram(self._boxes, max(depth - _MOST_FRAMES, min(depth, 1)), max(hidden, 0))

    # Variables

    def _add_variables(self) -> None:
        if not (thread := self._kernel.scheduler.current):
            return
        scope = Scope(self._kernel, 0)
        self._add_scope(Box(GLOBALS, "variables", "globals"), scope.memory, scope.globals())
        if not self._boxes[GLOBALS].fields:
            del self._boxes[GLOBALS]
        stack = thread.context.raw.stack.block.identity
        frames = list(enumerate(islice(frames_of(self._kernel), _MOST_FRAMES)))
        for number, each in reversed(frames):
            function, line = each.location.function, each.location.line
            key = f"{function} {each.frame.depth} {thread.number}"
            if key in self._boxes:  # one that uses no stack has its caller's depth
                key += "+"
            box = Box(key, "variables", f"{function}()", f"line {line}", stack)
            self._add_scope(box, scope.memory, Scope(self._kernel, number).locals())

    def _add_scope(self, box: Box, memory: ObjectMemory, variables: dict[str, Object]) -> None:
        parts = []
        for name, each in variables.items():
            box.hidden += count_fields(each.type)
            parts += self._some_fields(name, each, _MOST_OF_A_VARIABLE)
        if len(parts) > _MOST_VARIABLES:
            by_worth = sorted(parts, key=lambda part: not self._is_pointer_or_wanted(part[1]))
            kept = {name for name, _ in by_worth[:_MOST_VARIABLES]}
            parts = [part for part in parts if part[0] in kept]
        box.fields = [self._field(box, memory, *part) for part in parts]
        box.allocation = box.allocation or next((each.allocation for each in box.fields), 0)
        box.hidden -= len(box.fields)
        self._boxes[box.key] = box

    def _is_pointer_or_wanted(self, part: Object) -> bool:
        holder = self._table.containing(part.address or 0)
        return part.type.kind == "pointer" or bool(holder and holder.identity == self._chosen)

    # Blocks

    def _is_users(self, block: Allocation) -> bool:
        place = self._kernel.names.place(block.made)
        return bool(place and is_users_file(place.file))

    def _add_blocks(self, most: int) -> None:
        shown = sum(each.kind == "block" for each in self._boxes.values())
        while self._waiting and shown < most:
            block, hint = self._waiting.popleft()
            is_variable = block.kind in ("stack", "global", "constant")
            if not is_variable and str(block.identity) not in self._boxes:
                self._add_block(block, hint)
                self._want_pointers_to(block)
                shown += 1

    def _want_pointers_to(self, block: Allocation | None) -> None:
        for slot in self._kernel.escapes.slots_to(block, 2) if block else ():
            if holder := self._kernel.names.holder_of(slot):
                offset = self._kernel.space.address_of(slot) - holder.address
                self._wanted.setdefault(holder.identity, []).append(offset)
                self._waiting.append((holder, VOID))

    def _mark_leaks(self) -> None:
        """That takes a search of the whole heap."""
        kernel = self._kernel
        is_known = kernel.checker.is_on and not kernel.moves.under_way
        if is_known and kernel.scheduler.current and len(self._table) <= _SEARCHED_HEAP:
            for identity in kernel.checker.unreachable(kernel.scheduler.thread.process):
                if box := self._boxes.get(str(identity)):
                    box.is_leaked = True

    def _type_of(self, block: Allocation, hint: CType) -> CType:
        """As the program's own pointers to it say; or else, so many words."""
        names = self._kernel.names
        debug = names.codes[block.process].program.module.debug
        node = names.heap_type(block)
        if node and id(node) not in self._types:
            self._types[id(node)] = Types(debug, lambda _: None).of(node)
        type_ = self._types.get(id(node), VOID)
        type_ = type_ if type_.size else hint
        if not 0 < type_.size <= block.size:
            type_ = integer(8) if block.size >= 8 else integer(1)
        count = block.size // type_.size
        return type_ if count == 1 else array_of(type_, count)

    def _add_block(self, block: Allocation, hint: CType) -> None:
        kernel = self._kernel
        type_ = self._type_of(block, hint)
        memory = ObjectMemory(kernel, kernel.allocator.viewer(block))
        name = kernel.names.allocation(block, is_brief=True)
        title = f"⚑{name}" if block.is_pinned else name
        note = "in swap" if block.is_swapped else f"{block.address:#x}"
        box = Box(str(block.identity), "block", title, note, block.identity, block.address)
        parts = self._some_fields("", Object(type_, block.address), _MOST_FIELDS, block.size)
        box.fields = [self._field(box, memory, *part, type_) for part in parts]
        box.hidden = max(count_fields(type_) - len(parts), 0)
        self._boxes[box.key] = box

    # Fields

    def _some_fields(
        self, name: str, whole: Object, most: int, size: int = 0
    ) -> list[tuple[str, Object]]:
        """Those that were asked for, then pointers, then the first. In their own order."""
        holder = self._table.containing(whole.address or 0)
        if whole.address is None or not holder:
            return list(islice(fields_of(name, whole), most))
        size = size or whole.size
        start = whole.address - holder.address
        asked = [at - start for at in self._wanted.get(holder.identity, ())]
        asked = [at for at in asked if 0 <= at < size]
        first = asked[0] if holder.identity == self._chosen and asked else 0
        first = first if count_fields(whole.type) > most else 0
        pointers = list(islice(self._pointers_in(holder, whole.address, first, size, most), most))
        parts = dict(self._field_at(name, whole, at, at in pointers) for at in asked[: most // 2])
        parts |= (self._field_at(name, whole, at, True) for at in pointers)
        parts |= islice(fields_of(name, whole, first), most)
        kept = islice(parts.items(), most)
        return sorted(kept, key=lambda part: (part[1].address, part[1].bits or (0, 0)))

    def _pointers_in(
        self, holder: Allocation, address: int, first: int, size: int, most: int
    ) -> Iterator[int]:
        kernel = self._kernel
        pieces = kernel.space.pieces(address + first, size - first, kernel.allocator.viewer(holder))
        for done, at, length in pieces:
            slots = kernel.escapes.overlapping(at, length, most)
            yield from (first + done + slot - at for slot in slots if slot >= at)

    def _field_at(self, name: str, whole: Object, at: int, is_pointer: bool) -> tuple[str, Object]:
        """A pointer that the type does not tell of is named by its offset."""
        raw = f"{name}+{at}", whole.part(_WORD, at)
        found = next(fields_of(name, whole, at), raw)
        is_hidden = is_pointer and (found[1].address, found[1].size) != (raw[1].address, 8)
        return raw if is_hidden else found

    def _field(
        self, box: Box, memory: ObjectMemory, name: str, part: Object, whole: CType = VOID
    ) -> Field:
        holder = self._table.containing(part.address or 0)
        place = (holder.identity, (part.address or 0) - holder.address) if holder else (0, 0)
        try:
            pointer = memory.pointer(part) if self._may_point(part) else None
        except UsageError:
            pointer = None
        is_link = part.type.kind == "pointer" and _is_same(part.type.element, whole)
        if any(unwritten := memory.unwritten(part, MOST_SHOWN)):
            text = "" if all(unwritten) else Value(memory, name, part).text
            return Field(
                name, text, part.address, part.size, *place, state="unwritten", is_link=is_link
            )
        is_typed = part.type.kind in ("pointer", "reference")
        if pointer is None or not (is_typed or pointer.identity):
            return Field(name, Value(memory, name, part).text, part.address, part.size, *place)
        text = f"{pointer.address:#x}" if pointer else "null"
        plain = Field(name, text, part.address, part.size, *place, is_link=is_link)
        where = (holder.identity, place[1] - holder.size) if holder else None
        state = self._marks.state(where, f"{box.title.removesuffix('()')}: {name}", pointer)
        return self._pointing(replace(plain, state=state), memory, part, pointer)

    def _may_point(self, part: Object) -> bool:
        kinds = ("pointer", "reference", "integer")
        return part.type.kind in kinds and part.type.size == 8 and not part.bits

    def _pointing(self, plain: Field, memory: ObjectMemory, part: Object, to: Pointer) -> Field:
        target = self._table.live(to.target)
        address = memory.behind(to)
        if not target and to.target:
            return self._dangling(plain, to.target, "freed", "freed")
        if memory.has_returned(to):
            return self._dangling(plain, to.identity, "freed", "returned")
        if target and plain.state == "stale":
            return self._dangling(plain, target.identity, "stale", "junk")
        if not target or target.kind == "constant":  # a literal or a function needs no box
            meaning = Value(memory, plain.name, part).text.partition(" ")[2]
            return replace(plain, text=meaning or plain.text)
        self._waiting.append((target, part.type.element if address == target.address else VOID))
        return replace(plain, target=str(target.identity), points_at=address)

    def _dangling(self, plain: Field, identity: int, why: str, title: str) -> Field:
        """A freed block's box stays where it was, for as long as something points to it."""
        key = str(identity) if why == "freed" else f"junk {identity}"
        self._boxes.setdefault(key, Box(key, "junk", title))
        self._boxes[key].note = plain.text
        return replace(plain, target=key, state=why)

    def _aimed(self, pointer: Field) -> Field:
        """A pointer into a stack or a global leads to the box that has that variable."""
        if not pointer.target or pointer.target in self._boxes:
            return pointer
        for box in self._boxes.values():
            if any(each.holds(pointer.points_at) for each in box.fields):
                return replace(pointer, target=box.key)
        return pointer

    def _add_other_patches(self) -> None:
        """Those of the compiler's own registers, and of slots that are not on show."""
        box = Box(OTHERS, "variables", OTHERS)
        patches, box.hidden = self._marks.unclaimed(_MOST_OF_A_VARIABLE)
        memory = ObjectMemory(self._kernel, self._kernel.bus.domain)
        for name, pointer, state in patches:
            plain = Field(name, f"{pointer.address:#x}", None, 8, state=state)
            part = holding(_WORD, pointer.address, pointer.identity)
            box.fields.append(self._pointing(plain, memory, part, pointer))
        if box.fields:
            self._boxes[OTHERS] = box


def _is_same(one: CType, other: CType) -> bool:
    """Whatever typedef each goes by."""

    def members(type_: CType) -> Iterable[tuple[str, int]]:
        return [(each.name, each.offset) for each in type_.members()]

    return one.kind == other.kind == "record" and members(one) == members(other)
