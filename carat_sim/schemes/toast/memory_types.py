"""ToAST's memory types (section 3.1), as the settings `toast.type.NAME.*` declare them."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.config import Setting, Settings
from carat_sim.errors import UsageError

_MOST_SPACES = 255  # clang gives higher address spaces meanings of its own
SETTINGS = (
    Setting("toast.type.*.space", "0", "the n of the guest's TOAST(n)", "count"),
    Setting(
        "toast.type.*.proxy", "dram", "dram, persistent, enclave, nic or file.py:Class", "text"
    ),
    Setting(
        "toast.type.*.consistency",
        "default",
        "the memory model of its accesses",
        choices=("default", "relaxed", "ra", "sc"),
    ),
    Setting(
        "toast.type.*.flush", "on", "whether persistent writes are flushed", choices=("on", "off")
    ),
    Setting("toast.type.*.read_cycles", "0", "extra cycles to read a 64-byte line", "count"),
    Setting("toast.type.*.write_cycles", "0", "extra cycles to write one", "count"),
    Setting("toast.type.*.errors", "0", "injected errors in 1,000 accesses", "count"),
    Setting("toast.type.*.packets", "16", "how many packets a NIC receives", "count"),
    Setting("toast.store_buffer", "0", "entries in each thread's store buffer", "count"),
    Setting("toast.crash_at", "0", "lose power after this many instructions; 0 is never", "count"),
    Setting(
        "toast.crash_keeps",
        "some",
        "the dirty lines that had been evicted, and so survive a crash",
        choices=("some", "none", "all"),
    ),
    Setting("cost.fences", "30", "cycles for an mfence", "count"),
    Setting("cost.flushes", "100", "cycles for a clflush", "count"),
)
_BUILT_IN = {  # space, proxy, read cycles, write cycles
    "dram": (1, "dram", 0, 0),
    "persistent": (2, "persistent", 10, 30),
    "enclave": (3, "enclave", 40, 40),
    "host": (4, "dram", 0, 0),
    "nic": (5, "nic", 20, 20),
}
DEFAULTS = {
    f"toast.type.{name}.{key}": value
    for name, values in _BUILT_IN.items()
    for key, value in zip(("space", "proxy", "read_cycles", "write_cycles"), values, strict=True)
}


@dataclass(frozen=True)
class MemoryType:
    name: str
    space: int
    proxy: str
    consistency: str
    flushes: bool
    read_cycles: int
    write_cycles: int
    errors: int
    packets: int
    crash_keeps: str = "some"

    @property
    def pool(self) -> str:
        return f"{self.name} memory"


def memory_types(settings: Settings) -> dict[int, MemoryType]:
    """By address space."""
    found: dict[int, MemoryType] = {}
    for name in settings.names("toast.type"):
        key = f"toast.type.{name}."
        numbers = ("read_cycles", "write_cycles", "errors", "packets")
        space = settings.number(key + "space")
        if not 1 <= space <= _MOST_SPACES:
            raise UsageError(f"{key}space must be given, from 1 to {_MOST_SPACES}")
        if space in found:
            raise UsageError(f"the memory types {found[space].name} and {name} share space {space}")
        found[space] = MemoryType(
            name,
            space,
            settings[key + "proxy"],
            settings[key + "consistency"],
            settings[key + "flush"] == "on",
            **{each: settings.number(key + each) for each in numbers},
            crash_keeps=settings["toast.crash_keeps"],
        )
    return found
