"""Lab 3: patching pointers. README.md explains it."""

Move = tuple[int, int, int]  # start, end, target
Escape = tuple[int, int, int]  # the slot's old address, its value, its owner's old address
Register = tuple[int, int]  # its value, its owner's old address


def patch(
    move: Move, escapes: list[Escape], registers: list[Register]
) -> tuple[dict[int, int], list[int]]:
    """The writes to make, as {address: value}, and the value of every register, in order."""
    raise NotImplementedError
