"""No protection: the baseline."""

from __future__ import annotations

from carat_sim.config import Settings
from carat_sim.hardware.backend import CheckedBy
from carat_sim.hardware.backend_in_c import BackendInC


class NoProtection(BackendInC):
    name = prefix = "none"
    summary = "No protection: only the end of physical memory stops an access"
    checked_by = CheckedBy.NOBODY

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        """Native code tests every physical address against the end of memory anyway."""
        return ""
