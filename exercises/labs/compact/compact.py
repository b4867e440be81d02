"""Lab 10: a compaction policy. README.md explains it."""

Block = tuple[int, int, bool]  # start, size, pinned


def plan(blocks: list[Block], space: tuple[int, int], budget: int) -> list[tuple[int, int]]:
    """The moves to make, each as (index in `blocks`, new start).

    The blocks are in address order, and lie in `space`, which is a start and an end.
    """
    raise NotImplementedError
