"""Segmentation: each part of a program lies in one piece, and has a base and a bound.

    an address    | 47..32 segment | 31..0 offset |

The hardware tests the offset against the bound, and adds the base. That needs no table walk and no
TLB, and a move only changes a base. The price is paid by the kernel, which must find a hole for
each whole segment: see `kernel/memory/segmented.py`.
"""

from __future__ import annotations

from carat_sim.hardware.backend import Hardware, Table, nonzero, price
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import numbers_in

_LEAST_OFFSET_BITS, _ADDRESS_BITS = 32, 48
_DESCRIPTOR_BYTES = 16  # a base, a bound and a permission


class Segments(BackendInC):
    name = prefix = "segments"
    summary = "Base and bounds for the code, the heap and each stack"
    unit = "segment"
    moves_by = "relocating"
    settings = (
        *price("segment_checks", 0, 2, "testing a bound and adding a base, which the access hides"),
        *price("segment_loads", 2, 20, "loading a base and a bound when the process changes"),
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self._raw = raw = self.own_state("Segmentation")
        raw.offset_bits = max(_LEAST_OFFSET_BITS, (hardware.memory_size - 1).bit_length())
        # The kernel starts each segment at a multiple of the step. Null is in segment 0.
        self.addresses = range(1 << raw.offset_bits, 1 << _ADDRESS_BITS, 1 << raw.offset_bits)
        self.switch(0, accelerator=False)

    def counters(self) -> dict[str, int]:
        raw = self._raw
        counts = {
            "segment_checks": raw.checks,
            "segment_loads": raw.loads,
            "update_refs": raw.updates,
        }
        sizes = {"table_refs": raw.loads + raw.updates, "table_bytes": _DESCRIPTOR_BYTES * raw.peak}
        return sizes | nonzero(counts)

    def describe(self) -> list[Table]:
        state, tables = self.hardware.machine.state, c.ffi.addressof(self._raw.tables)
        rows = list[tuple[str, ...]]()
        for domain in numbers_in(tables):
            for start, end, value in RangeMap(
                state, c.ranges_numbered(state.raw, tables, domain)[0]
            ):
                shift, permission = divmod(signed(value, 64), 4)
                number, offset = divmod(start, self.addresses.step)
                place = f"{offset:#x}", f"{start + shift:#x}", f"{end - start:#x}"
                rows.append((str(domain), f"{number:#x}", *place, Access(permission).label))
        columns = "process", "segment", "first offset", "base", "bound", "permission"
        return [Table("Segment registers", columns, rows)]
