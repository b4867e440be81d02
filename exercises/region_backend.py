"""A start for a lab's back end."""

from __future__ import annotations

from carat_sim.backends import Access, Backend, Denied, Hardware, Reach, Table
from exercises.regions import RegionList
from exercises.submission import Wrong


class RegionBackend(Backend):
    """It keeps each domain's regions, and asks `find` about them."""

    name = "your code"

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.domains: dict[int, RegionList] = {}
        self.domain = 0

    @property
    def regions(self) -> RegionList:
        return self.domains.setdefault(self.domain, RegionList())

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        self.domains.setdefault(domain, RegionList()).set(start, end, permission)

    def switch(self, domain: int, accelerator: bool) -> None:
        self.domain = domain

    def find(self, address: int, size: int, access: Access) -> tuple[int, int, int]:
        """A range around the address, and its permission."""
        raise NotImplementedError

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        start, end, permission = self.find(address, size, access)
        if permission < access:
            found = f"your code gives {start:#x}..{end:#x} the permission {permission}"
            raise Denied(address, size, access, found)
        if not start <= address < end:
            raise Wrong(f"the answer for {address:#x} is {start:#x}..{end:#x}, which leaves it out")
        return Reach(start, end, repeat=())

    def describe(self) -> list[Table]:
        rows: list[tuple[str, ...]] = [
            (f"{start:#x}", f"{end:#x}", level.label) for start, end, level in self.regions.runs()
        ]
        return [Table("Regions", ("start", "end", "permission"), rows)]
