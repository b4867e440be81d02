"""Lab 1: a guard. README.md explains it."""

from collections.abc import Callable

Region = tuple[int, int, int]  # start, end, permission


def allows(region: Callable[[int], Region], count: int, address: int, size: int, need: int) -> bool:
    """Whether `size` bytes from `address` all have at least the permission `need`.

    `region(i)` gives one of the `count` regions, and is counted. `size` is at least 1.
    """
    raise NotImplementedError
