"""Bounds: a pointer reaches only its own object, and only while that lives.

It is priced as SoftBound and CETS work. A check compares the access with the pointer's bounds, and
reads its object's entry to see that it lives. Bounds are kept apart from pointers in memory, so
loading or storing a pointer takes a second reference. A list of regions gives the permissions.
"""

from __future__ import annotations

from carat_sim.config import Settings
from carat_sim.hardware.backend import (
    CheckedBy,
    Hardware,
    Object,
    Table,
    nonzero,
    price,
)
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.machine.mechanisms import c

_ENTRY_BYTES = 24  # a start, an end, and whether it lives
_BOUNDS_BYTES = 24  # beside a pointer in memory: a start, an end, and its object's entry


class Bounds(BackendInC):
    name = prefix = "bounds"
    summary = "Capabilities: each pointer reaches only its own object, while that lives"
    checked_by = CheckedBy.NOBODY
    checks_objects = True
    settings = (
        *price("bounds_checks", 2, 0, "comparing an access with its pointer's bounds"),
        *price("bounds_refs", 1, 20, "loading or storing a pointer's bounds"),
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self._raw = self.own_state("Bounds")
        self.switch(0, accelerator=False)

    @classmethod
    def object_shortcut(cls, settings: Settings) -> str:
        """The data caches must see each entry that is read."""
        return "" if settings["cache.model"] == "on" else "bounds_object_shortcut"

    @staticmethod
    def refuses(origin: Object, address: int, size: int) -> bool:
        return bool(c.bounds_refusal(c.ffi.new("Object *", origin), address, size))

    def counters(self) -> dict[str, int]:
        cpu = self.hardware.machine.cpu
        table, locals_ = cpu.table, cpu.locals
        made = table.total + locals_.total
        ended = made - table.live - locals_.live
        references = {
            "capability_refs": self._raw.checks,
            "bounds_refs": self.hardware.pointers_moved(),
            "update_refs": made + ended,
        }
        size = _ENTRY_BYTES * table.peak + _BOUNDS_BYTES * cpu.escapes.peak
        totals = {"table_refs": sum(references.values()), "table_bytes": size}
        return totals | nonzero(references | {"bounds_checks": self._raw.checks})

    def describe(self) -> list[Table]:
        return [self.regions_table(self._raw.lists)]
