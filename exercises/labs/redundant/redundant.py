"""Lab 5: redundant guards. README.md explains it."""

from typing import Any

Step = tuple[Any, ...]  # ("guard", id, pointer, size, kind), ("define", name) or ("call",)
Blocks = dict[str, tuple[list[Step], list[str]]]  # label -> (steps, successors)


def redundant(blocks: Blocks) -> list[int]:
    """The id of every redundant guard, in any order."""
    raise NotImplementedError
