"""Lab 9: permission entries. README.md explains it."""

FIELDS = 8
ENTRIES = 32  # in a table
Region = tuple[int, int, int]  # start, end, permission


def permission_at(entry: int, base: int, size: int, address: int) -> int:
    """What an entry for the `size` bytes from `base` says of an address among them."""
    raise NotImplementedError


def build(regions: list[Region], base: int, size: int) -> int | None:
    """The entry for the `size` bytes from `base`, or None. `size` is a multiple of 8."""
    raise NotImplementedError


def split(entry: int) -> list[int]:
    """The 32 entries, in address order, of a table that says just what `entry` says."""
    raise NotImplementedError
