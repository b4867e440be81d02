"""Lab 17: fork, with a page table and without. README.md explains it."""

from collections.abc import Callable

Entry = tuple[int, bool, bool]  # frame, writable, is_cow
Counts = dict[int, int]  # frame -> how many entries name it
Copy = tuple[int, int, int]  # start, size, the child's start
Escape = tuple[int, int, int]  # slot, value, owner
Register = tuple[int, int]  # value, owner


def share(table: dict[int, Entry], counts: Counts) -> tuple[dict[int, Entry], Counts]:
    """The table that the parent and the child each have after a fork, and the new counts."""
    raise NotImplementedError


def write_fault(
    entry: Entry, counts: Counts, allocate: Callable[[], int], copy: Callable[[int, int], None]
) -> tuple[Entry | None, Counts]:
    """The page's new entry, or None if the write is an error; and the new counts."""
    raise NotImplementedError


def fork_by_patching(
    copies: list[Copy], escapes: list[Escape], registers: list[Register]
) -> tuple[dict[int, int], list[int]]:
    """The writes to make, as {address: value}, and each of the child's registers, in order."""
    raise NotImplementedError
