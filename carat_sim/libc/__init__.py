"""The C library that guests call, grouped by topic.

Functions that call back into the guest, or keep its pointers, are C in `programs/library/`. Streams
and wide characters are musl's, in the shared library.
"""

from carat_sim.libc import (  # noqa: F401 - importing a topic registers its functions
    calendar,
    clock,
    configuration,
    control,
    domains,
    exceptions,
    formats,
    heap,
    in_c,
    jumps,
    mathematics,
    numbers,
    port,
    prng,
    sim,
    strings,
    temporary,
    threads,
    wrappers,
)
