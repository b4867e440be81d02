"""No protection: the baseline, and the smallest example of a back end."""

from __future__ import annotations

from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Denied
from carat_sim.protection.backend import Backend, Reach


class NoProtection(Backend):
    name = "none"
    summary = "No protection: only the end of physical memory stops an access"
    in_hardware = False

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        """There are no tables to keep."""

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        if address >= self.hardware.memory_size:
            raise Denied(address, size, access, "it is past the end of physical memory")
        return Reach(0, self.hardware.memory_size, repeat=())

    def switch(self, domain: int, accelerator: bool) -> None:
        """Every domain may do everything."""
