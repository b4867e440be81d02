"""Lab 7: a page walk and a TLB. README.md explains it."""

from collections.abc import Callable

Mapping = tuple[int, int, int, bool]  # virtual start, physical start, size, writable
Tlb = list[tuple[int, Mapping]]  # (process, mapping), least recently used first


def walk(read: Callable[[int], int], root: int, address: int) -> Mapping | None:
    """The page that holds an address, or None. `read(a)` is the entry at physical address `a`."""
    raise NotImplementedError


def lookup(tlb: Tlb, process: int, address: int) -> tuple[Mapping | None, Tlb]:
    """The mapping, or None for a miss; and the TLB afterwards. A hit becomes the most recent."""
    raise NotImplementedError


def fill(tlb: Tlb, capacity: int, process: int, mapping: Mapping) -> Tlb:
    """The TLB after a miss has loaded a mapping. If it is full, the least recent entry goes."""
    raise NotImplementedError
