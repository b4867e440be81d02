"""Lab 8: mini-SST entries. README.md explains it."""


def lookup(entry: int, word: int) -> tuple[int, int, int]:
    """The segment that holds an owned word (0 to 7): its start, its end and its permission."""
    raise NotImplementedError


def encode(before: list[int], owned: list[int], after: list[int]) -> int | None:
    """The entry for 8 owned words, or None if they do not fit in one.

    Each list holds permissions in address order. `before` and `after` have 20 words each.
    """
    raise NotImplementedError
