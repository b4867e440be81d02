"""The C library that guests call, grouped by topic.

Functions that call back into the guest, or keep its pointers, are C in `programs/library/`.
"""

from carat_sim.libc import (  # noqa: F401 - importing a topic registers its functions
    clock,
    configuration,
    control,
    ctype,
    domains,
    exceptions,
    heap,
    in_c,
    jumps,
    mathematics,
    memory_streams,
    numbers,
    printf,
    prng,
    scanf,
    sim,
    stdio,
    strings,
    threads,
    wide,
    wrappers,
)
