"""Protection back ends, and the seam between them and the rest of the machine."""

from __future__ import annotations

from carat_sim.protection.backend import Backend
from carat_sim.protection.carat import Carat
from carat_sim.protection.none import NoProtection

BACKENDS: dict[str, type[Backend]] = {each.name: each for each in (Carat, NoProtection)}
