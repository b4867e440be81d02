"""Lab 12: your own permission table. README.md explains it."""

from collections.abc import Callable

Read = Callable[[int], int]  # index -> word
Write = Callable[[int, int], None]  # index, word


def permit(read: Read, write: Write, start: int, end: int, permission: int) -> None:
    """From now on, the bytes from `start` up to `end` have this permission."""
    raise NotImplementedError


def check(read: Read, write: Write, address: int) -> tuple[int, int, int]:
    """The start and end of a range around the address, and the permission of all of it."""
    raise NotImplementedError
