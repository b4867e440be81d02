"""Synonyms: second addresses for bytes of a file that are mapped already.

Without page tables a byte has one address, and a process one permission for it. So when a shared
mapping overlaps another, it gets addresses that no back end sees. The kernel checks each access
there itself, and makes it in the block that has the bytes (`synonyms.c`), which may still move.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import replace

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import views
from carat_sim.kernel.files.nodes import Node
from carat_sim.kernel.files.views import FileView
from carat_sim.kernel.task import Mapping, Synonym, Task
from carat_sim.machine.pointers import SYNONYMS, Access, Pointer
from carat_sim.machine.traps import Fatal

# The kernel's tables


def _end_of_file(task: Task, synonym: Synonym) -> int:
    """The address of the first page that its file does not reach."""
    return synonym.start + align_up(synonym.file.size(), task.machine.page) - synonym.offset


def _publish(task: Task, synonym: Synonym) -> None:
    tables = task.kernel.space.processes[task.process.number].synonyms
    start, end = synonym.start, synonym.end
    offset_in_block = synonym.offset - task.mappings[synonym.block].offset
    tables.blocks.set(start, end, synonym.block.identity)
    tables.origins.set(start, end, start - offset_in_block)
    tables.permissions.set(start, end, Access.NONE)
    if start < (end := min(end, _end_of_file(task, synonym))):
        tables.permissions.set(start, end, synonym.permission)


def _places(task: Task, start: int, end: int) -> slice:
    first = bisect_right(task.synonyms, start, key=lambda each: each.end)
    return slice(first, bisect_left(task.synonyms, end, key=lambda each: each.start))


def _at(task: Task, address: int) -> Synonym | None:
    return next(iter(task.synonyms[_places(task, address, address + 1)]), None)


def overlapping(task: Task, start: int, size: int) -> list[Synonym]:
    return task.synonyms[_places(task, start, start + size)]


def _isolate(task: Task, start: int, size: int) -> slice:
    """Split those that cross the ends of a range. Returns the places of those inside it."""
    if start % task.machine.page:
        raise CError(Errno.EINVAL)
    end = start + align_up(size, task.machine.page)
    for edge in (start, end):
        if (whole := _at(task, edge)) and whole.start < edge:
            upper = replace(whole, start=edge, offset=whole.offset + edge - whole.start)
            task.synonyms[_places(task, edge, edge + 1)] = replace(whole, end=edge), upper
    return _places(task, start, end)


def require_mapped(task: Task, start: int, size: int) -> list[Synonym]:
    found = task.synonyms[_isolate(task, start, size)]
    if sum(each.end - each.start for each in found) < size:
        raise CError(Errno.ENOMEM)
    return found


# The system calls


def make(task: Task, mapping: Mapping, permission: Access, parts: list[FileView]) -> Pointer:
    """`parts` have all of its bytes between them, and the process holds their blocks."""
    ((_, size),), file, start = mapping.parts, mapping.file, task.next_synonym
    assert file
    if start + size > SYNONYMS.stop:
        raise CError(Errno.ENOMEM)
    task.next_synonym += size + task.machine.page  # an overrun then finds a hole
    shift = start - mapping.offset
    for view in parts:
        low, high = max(view.offset, mapping.offset), min(view.end, mapping.offset + size)
        new = Synonym(
            low + shift, high + shift, view.block, file, low, permission, mapping.may_write
        )
        held = task.mappings[view.block]
        task.mappings[view.block] = replace(held, in_synonyms=held.in_synonyms + high - low)
        task.synonyms.append(new)
        _publish(task, new)
    return Pointer(start)


def inherit(task: Task, parent: Task) -> None:
    task.synonyms, task.next_synonym = list(parent.synonyms), parent.next_synonym
    for each in task.synonyms:
        _publish(task, each)


def protect(task: Task, start: int, size: int, permission: Access) -> int:
    found = require_mapped(task, start, size)
    if permission == Access.WRITE and not all(each.may_write for each in found):
        raise CError(Errno.EACCES)
    changed = [replace(each, permission=permission) for each in found]
    task.synonyms[_isolate(task, start, size)] = changed
    for each in changed:
        _publish(task, each)
    return 0


def synchronise(task: Task, start: int, size: int) -> int:
    for each in require_mapped(task, start, size):
        views.write_back(each.file.node, each.offset, each.offset + each.end - each.start)
    return 0


def unmap(task: Task, start: int, size: int) -> int:
    places = _isolate(task, start, size)
    going = task.synonyms[places]
    for each in going:  # first, since this may trap and start the call again
        task.write_back(each.file, each.offset, each.offset + each.end - each.start, pins=True)
    del task.synonyms[places]
    for each in going:
        for table in task.kernel.space.processes[task.process.number].synonyms:
            table.set(each.start, each.end, 0)
        held = task.mappings[each.block]
        held = replace(held, in_synonyms=held.in_synonyms - (each.end - each.start))
        task.mappings[each.block] = held
        if not held.parts and not held.in_synonyms:
            del task.mappings[each.block]
            task.kernel.allocator.let_go(task.process.number, each.block)
    return 0


# The end of the file, as in `past_end.py`


def after_truncation(task: Task, node: Node) -> None:
    for each in task.synonyms:
        if each.file.node is node:
            _publish(task, each)


def has_come_into_file(task: Task, address: int, access: Access) -> bool:
    """Of an access that has been refused."""
    synonym = _at(task, address)
    return bool(synonym and access <= synonym.permission and address < _end_of_file(task, synonym))


def repair(task: Task, pointer: Pointer, access: Access) -> Fatal | bool:
    synonym = _at(task, pointer.address)
    if not synonym or synonym.permission < access:
        return False
    if pointer.address >= _end_of_file(task, synonym):
        return bus_error(pointer)
    _publish(task, synonym)
    return True


def bus_error(pointer: Pointer) -> Fatal:
    message = f"bus error: {pointer.address:#x} is past the end of the mapped file"
    return Fatal("bus", message, pointer)
