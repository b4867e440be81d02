"""Lab 19: segments. README.md explains it."""

OFFSET_BITS = 20

Segment = tuple[int, int, bool, bool]  # base, size, whether it grows down, whether it is writable
Place = tuple[int, int]  # base, size
Move = tuple[int, int]  # an index in `places`, and that segment's new base


def translate(table: dict[int, Segment], address: int, is_write: bool) -> int | None:
    """The physical address, or None for a fault."""
    raise NotImplementedError


def make_room(
    places: list[Place], number: int, more: int, downwards: bool, memory: tuple[int, int]
) -> list[Move] | None:
    """The moves after which `places[number]` has `more` free bytes beside it, or None."""
    raise NotImplementedError
