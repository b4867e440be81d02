"""The pages of a mapping that lie past the end of its file. Touching one is SIGBUS.

Their permission is *withheld*: the back end refuses them, and the mapping remembers what the
program asked for. If the file has grown by the time that one is touched, the kernel gives it back.
"""

from __future__ import annotations

from dataclasses import replace

from carat_sim.ir.types import align_up
from carat_sim.kernel.files.nodes import Node
from carat_sim.kernel.memory import synonyms
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SYNONYMS, Access, Pointer
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.allocations import Allocation


def _end_in(task: Task, block: Allocation) -> int:
    """The offset in a mapping of the first page that its file does not reach."""
    mapping = task.mappings[block]
    if not mapping.file or mapping.overlays:
        return block.size
    return min(
        max(align_up(mapping.file.size(), task.machine.page) - mapping.offset, 0), block.size
    )


def withhold(task: Task, block: Allocation) -> None:
    """The block must be out of swap."""
    mapping, space = task.mappings[block], task.kernel.space
    start = block.address + _end_in(task, block)
    if start == block.end:
        return
    regions = space.processes[task.process.number].regions
    shift = mapping.offset - block.address
    taken = [
        (a + shift, b + shift, Access(level))
        for a, b, level in regions.within(start, block.end)
        if level
    ]
    task.mappings[block] = replace(mapping, withheld=(*mapping.withheld, *taken))
    space.permit(task.process.number, start, block.end, Access.NONE)


def give_back(task: Task, block: Allocation) -> None:
    """All of it, so that a call can change the mapping and then `withhold` again."""
    mapping, space = task.mappings[block], task.kernel.space
    task.mappings[block] = replace(mapping, withheld=())
    for start, end, level in mapping.withheld:
        start, end = max(start, mapping.offset), min(end, mapping.offset + block.size)
        address = block.address + start - mapping.offset
        if start < end and mapping.file:
            if not block.shared_with:  # a shared one has been kept up to date
                space.poke(task.process.number, address, mapping.file.read_at(start, end - start))
            space.permit(task.process.number, address, address + end - start, level)


def _is_withheld(task: Task, block: Allocation, address: int, access: Access) -> bool:
    if not (mapping := task.mappings.get(block)):
        return False
    offset = address - block.address + mapping.offset
    return any(start <= offset < end and access <= level for start, end, level in mapping.withheld)


def has_come_into_file(task: Task, address: int, access: Access) -> bool:
    if address in SYNONYMS:
        return synonyms.has_come_into_file(task, address, access)
    block = task.table.containing(address)
    if not block or not _is_withheld(task, block, address, access):
        return False
    return address - block.address < _end_in(task, block)


def after_truncation(task: Task, node: Node) -> int:
    """The frames must be stopped."""
    for each in task.system.tasks.values():
        synonyms.after_truncation(each, node)
        for block, mapping in list(each.mappings.items()):
            is_cut = (
                mapping.file and mapping.file.node is node and _end_in(each, block) < block.size
            )
            if is_cut and task.kernel.moves.bring_back(block):
                withhold(each, block)
    return 0


def repair(task: Task, pointer: Pointer, access: Access) -> Fatal | bool:
    """After a refusal: True to try again, False if it has another cause, or else the fault."""
    if pointer.address in SYNONYMS:
        return synonyms.repair(task, pointer, access)
    block = task.table.containing(pointer.address)
    if not block or not _is_withheld(task, block, pointer.address, access):
        return False
    if not has_come_into_file(task, pointer.address, access):
        return synonyms.bus_error(pointer)
    give_back(task, block)
    withhold(task, block)
    return True
