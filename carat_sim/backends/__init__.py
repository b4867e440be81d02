"""What the author of a back end needs. `docs/backends.md` shows how to write one."""

from carat_sim.config import Setting
from carat_sim.hardware.backend import Backend, CheckedBy, Hardware, Object, Reach, Table, price
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.hardware.caches import cache_settings
from carat_sim.hardware.mapping import MappingPolicy
from carat_sim.hardware.translation.backend import MmuBackend
from carat_sim.hardware.translation.page_table import HashedTable, Mapping, RadixTable
from carat_sim.hardware.translation.parts import Tlb, Walker
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Denied

__all__ = [
    "Access", "Backend", "BackendInC", "CheckedBy", "Denied", "Hardware", "HashedTable", "Mapping",
    "MappingPolicy", "MmuBackend", "Object", "RadixTable", "Reach", "Setting", "Table", "Tlb",
    "Walker", "cache_settings", "price",
]  # fmt: skip
