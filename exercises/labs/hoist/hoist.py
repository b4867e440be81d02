"""Lab 6: hoisting guards. README.md explains it."""

from typing import Any

Step = tuple[Any, ...]  # ("guard", id, pointer, size, kind), ("define", name) or ("call",)
Blocks = dict[str, tuple[list[Step], list[str]]]  # label -> (steps, successors)
Loop = tuple[str, str, list[str]]  # preheader, header, the labels of all its blocks


def hoist(blocks: Blocks, loops: list[Loop]) -> dict[int, str]:
    """For each guard that can be hoisted: its id, and the preheader that it goes to."""
    raise NotImplementedError
