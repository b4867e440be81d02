"""No protection: the baseline."""

from __future__ import annotations

from carat_sim.config import Settings
from carat_sim.protection.backend import BackendInC


class NoProtection(BackendInC):
    name = prefix = "none"
    summary = "No protection: only the end of physical memory stops an access"
    in_hardware = False

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        """Native code tests every physical address against the end of memory anyway."""
        return ""
