"""What the author of a back end needs. `docs/backends.md` shows how to write one."""

from carat_sim.config import Setting
from carat_sim.hardware.backend import Backend, Hardware, Object, Reach, Table
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Denied

__all__ = ["Access", "Backend", "Denied", "Hardware", "Object", "Reach", "Setting", "Table"]
