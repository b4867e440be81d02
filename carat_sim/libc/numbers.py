"""The arithmetic of <stdlib.h> and <strings.h>."""

from __future__ import annotations

from carat_sim.libc.abi import Int, Long, export
from carat_sim.libc.library import Libc


@export()
def toascii(c: Libc, character: Int) -> Int:
    return character & 127


@export()
def abs_(c: Libc, value: Int) -> Int:
    return abs(value)


@export("llabs", "imaxabs")
def labs(c: Libc, value: Long) -> Long:
    return abs(value)


@export("ffs", "ffsll")
def ffsl(c: Libc, value: Long) -> Int:
    return (value & -value).bit_length()
