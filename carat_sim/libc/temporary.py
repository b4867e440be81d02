"""Names for temporary files. They count up, so that runs repeat."""

from __future__ import annotations

from carat_sim.kernel.files.descriptors import O_CREAT, O_EXCL, O_RDWR
from carat_sim.libc.abi import CError, Errno, Int, Ptr, export
from carat_sim.libc.library import Libc


def _unused_name(c: Libc, prefix: bytes) -> bytes:
    while True:
        c.state["names"] = c.state.get("names", 0) + 1
        name = b"%s%06d" % (prefix, c.state["names"])
        path = name.decode(errors="surrogateescape")
        if not c.task.files.locate(c.task.working_folder, path, follows=False).node:
            return name


@export()
def tmpnam(c: Libc, buffer: Ptr) -> Ptr:
    buffer = buffer or c.static("tmpnam", bytes(32))
    c.memory.write(buffer, _unused_name(c, b"/tmp/tmp") + b"\0")
    return buffer


@export()
def mkstemp(c: Libc, template: Ptr) -> Int:
    if not (text := c.memory.string(template)).endswith(b"XXXXXX"):
        raise CError(Errno.EINVAL)
    c.memory.write(template, _unused_name(c, text[:-6]))
    return int(c.syscall("open", template, O_RDWR | O_CREAT | O_EXCL, 0o600))
