"""On Windows: runs a command of carat-sim, and then prints the most MB that it had committed."""

import ctypes
import sys
from ctypes import c_size_t, c_uint32
from threading import Event, Thread

from frontends.cli.__main__ import start

_COMMITTED, _IMAGE = 0x1000, 0x1000000


class Region(ctypes.Structure):
    """Windows's MEMORY_BASIC_INFORMATION."""

    _fields_ = (
        ("start", c_size_t),
        ("allocation", c_size_t),
        ("first_protection", c_uint32),
        ("size", c_size_t),
        ("state", c_uint32),
        ("protection", c_uint32),
        ("type", c_uint32),
    )


def committed():
    """Wine has no count of its own. The code of programs and libraries is not charged for."""
    region, address, total = Region(), 0, 0
    query = ctypes.windll.kernel32.VirtualQuery
    while query(c_size_t(address), ctypes.byref(region), c_size_t(ctypes.sizeof(region))):
        if region.state == _COMMITTED and region.type != _IMAGE:
            total += region.size
        address = region.start + region.size
    return total


def main():
    samples, ended = [], Event()

    def sample():
        while not ended.wait(0.25):
            samples.append(committed())

    Thread(target=sample, daemon=True).start()
    status = start()
    ended.set()
    print(max([*samples, committed()]) >> 20)
    return status


if __name__ == "__main__":
    sys.exit(main())
