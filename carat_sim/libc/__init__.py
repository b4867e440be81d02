"""The C library that guests call, grouped by topic.

Functions that call back into the guest, or keep its pointers, are C in `programs/library/`.
"""

from carat_sim.libc import (  # noqa: F401 - importing a topic registers its functions
    clock,
    control,
    ctype,
    domains,
    exceptions,
    heap,
    in_c,
    jumps,
    mappings,
    mathematics,
    memory_streams,
    numbers,
    paths,
    posix,
    printf,
    prng,
    processes,
    scanf,
    signals,
    sim,
    stdio,
    strings,
    threads,
    wide,
)
