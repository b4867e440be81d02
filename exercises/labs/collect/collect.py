"""Lab 21: a copying collector. README.md explains it."""

Pointer = tuple[int, int]  # its value, and its owner's address
Block = tuple[int, list[Pointer], bool]  # its size, the pointers in it, and whether it is pinned
Heap = dict[int, Block]  # by address


def live(roots: list[Pointer], heap: Heap) -> set[int]:
    """The address of each block that the program may still use."""
    raise NotImplementedError


def forward(roots: list[Pointer], heap: Heap, to_space: int) -> dict[int, int]:
    """The new address of each live block, by its old one."""
    raise NotImplementedError


def collect(roots: list[Pointer], heap: Heap, to_space: int) -> tuple[list[Pointer], Heap]:
    """The roots and the heap after a collection."""
    raise NotImplementedError
