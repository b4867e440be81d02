"""Lab 2: negotiating a move. README.md explains it."""

PAGE = 4096
MOST_PAGES = 3
Block = tuple[int, int, bool]  # start, end (the first byte after it), pinned


def negotiate(address: int, blocks: list[Block]) -> tuple[int, int] | None:
    """The start and end of the pages to move, or None to refuse.

    The blocks do not overlap, and come in no particular order. `address` may be in none of them.
    """
    raise NotImplementedError
