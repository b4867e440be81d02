"""The relatives of malloc that `heap.c` lacks."""

from __future__ import annotations

from carat_sim.libc import in_c
from carat_sim.libc.abi import Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import WORD


def calloc(c: Libc, size: int) -> Ptr:
    block: Ptr = in_c.call("calloc", c, 1, size)
    return block


def aligned_alloc(c: Libc, align: int, size: int) -> Ptr:
    block: Ptr = in_c.call("aligned_alloc", c, align, size)
    return block


def realloc(c: Libc, pointer: Ptr, size: int) -> Ptr:
    block: Ptr = in_c.call("realloc", c, pointer, min(size, WORD))
    return block


def free(c: Libc, pointer: Ptr) -> None:
    in_c.call("free", c, pointer)


def duplicate(c: Libc, text: bytes) -> Ptr:
    block: Ptr = in_c.call("malloc", c, len(text) + 1)
    c.memory.write(block, text + b"\0")
    return block


@export()
def sim_block_size(c: Libc) -> Size:
    return c.kernel.settings.number("kernel.block_size")


@export()
def sim_block(c: Libc) -> Ptr:
    return c.allocate("block", sim_block_size(c), zero=True).pointer


@export()
def valloc(c: Libc, size: Size) -> Ptr:
    return aligned_alloc(c, c.machine.page, size)


@export()
def reallocarray(c: Libc, pointer: Ptr, count: Size, size: Size) -> Ptr:
    return realloc(c, pointer, count * size)
