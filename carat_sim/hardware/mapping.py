"""When and where a kernel that pages gives memory its frames. A scheme supplies the policy."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class MappingPolicy:
    """By default a page gets any free frame, when it is first used."""

    large_page: int = 0  # an aligned range of this size in the heap is mapped in one piece
    is_eager: bool = False  # memory is mapped as soon as it is handed out
    is_transparent: bool = False  # globals get large pages too, and so does a heap that has grown

    def heap_unit(self) -> int:
        """The heap grows by multiples of this, and of the page."""
        return self.large_page if self.is_eager else 0

    def identity_from(self, size: int, is_stack: bool, free: int) -> int | None:
        """To map a new range at its own physical address, give the lowest that it may have."""
        return None
