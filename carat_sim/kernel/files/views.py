"""Shared mappings of a file. While one lasts, its memory holds the true bytes of that range.

A node's views never overlap, and are kept in order. There are no dirty bits without page tables, so
a view remembers a hash of each page as the file has it, and writes back only the pages that differ.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field

from carat_sim.kernel.files.nodes import Contents, Node
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.runtime.allocations import Allocation


@dataclass(eq=False)
class FileView:
    space: AddressSpace
    block: Allocation
    offset: int  # in the file
    end: int
    contents: Contents | None  # to write back to, unless no mapping of it may be written
    clean: dict[int, int] = field(default_factory=dict)  # hashes, by the offset of the page

    def _address(self, offset: int) -> int:
        return self.block.address + offset - self.offset

    def note_clean(self, start: int, data: bytes) -> None:
        for at in range(0, len(data), self.space.page):
            self.clean[start + at] = hash(data[at : at + self.space.page])

    def expose(self, start: int, end: int) -> None:
        """A pointer that goes into a file becomes a number."""
        start, end = max(start, self.offset), min(end, self.end)
        for _, at, size in self.space.pieces(self._address(start), end - start, self.block.process):
            self.space.escapes.expose(at, size)

    def write_back(self, start: int, end: int) -> bool:
        """Says whether any page had changed."""
        if not self.contents:
            return False
        file_end = self.contents.size()
        has_changed = False
        for page in range(
            max(start, self.offset) & -self.space.page,
            min(end, self.end, file_end),
            self.space.page,
        ):
            size = min(self.space.page, file_end - page)
            data = self.space.peek(self._address(page), size, self.block.process)
            if hash(data) != self.clean.get(page):
                done = 0
                while done < size:
                    done += self.contents.write(page + done, data[done:])
                self.note_clean(page, data)
                has_changed = True
        return has_changed

    def update(self, start: int, end: int, data: bytes | None) -> None:
        """The file has been written, or else cut short."""
        low, high = max(start, self.offset), min(end, self.end)
        part = bytes(high - low) if data is None else data[low - start : high - start]
        self.space.forget(self.block.process, self._address(low), high - low)
        self.space.poke(self.block.process, self._address(low), part)
        for page in range(low & -self.space.page, high, self.space.page):
            self.clean.pop(page, None)


def add_view(node: Node, view: FileView) -> None:
    insort(node.views, view, key=lambda each: each.offset)


def views_within(node: Node, start: int, end: int) -> list[FileView]:
    if not node.views or start >= end:
        return []
    first = bisect_right(node.views, start, key=lambda each: each.end)
    last = bisect_left(node.views, end, key=lambda each: each.offset)
    living = [each for each in node.views[first:last] if not each.block.is_freed]
    node.views[first:last] = living
    return living


def write_back(node: Node, start: int, end: int, pins: bool = True) -> None:
    """Give the file what has been stored through the mappings of a range."""
    for view in views_within(node, start, end):
        if pins:
            view.expose(start, end)
        if view.write_back(start, end):
            node.touch()
