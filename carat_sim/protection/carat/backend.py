"""CARAT's guards (sections 3 and 4.2): software checks against a sorted list of regions.

The three forms give the same answers at different costs. With `n` regions, and `d` the number of
bits in `n`:

| form    | every guard                   | a guard that lands in a new region |
| search  | d probes of the list          |                                    |
| if-tree | d branches, laid out as code  | a mispredicted branch              |
| mpx     | one bounds-check instruction  | d probes, and loading the bounds   |
"""

from __future__ import annotations

from collections import Counter, defaultdict

from carat_sim.compiler.optimise import OPTIMISATIONS
from carat_sim.config import Setting
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Denied
from carat_sim.protection.backend import Backend, Hardware, Reach, Table
from carat_sim.protection.regions import RegionList

ENTRY_BYTES = 24  # start, end and permission


class Carat(Backend):
    name = "carat"
    summary = "Compiler-inserted guards check each access against the kernel's regions"
    uses_guards = True
    in_hardware = False
    variants = (
        {"carat.regions": "coarse"},
        {"carat.guard": "mpx"},
        {"carat.regions": "allocation"},
        {"kernel.stack": "split"},
    )
    settings = (
        Setting(
            "carat.regions",
            "coarse",
            "whole pages, or each heap block on its own",
            choices=("coarse", "allocation"),
        ),
        Setting("carat.opts", "all", "guard optimisations", "subset", OPTIMISATIONS),
        Setting("carat.optimiser", "", "file.py:function, in place of those", "text"),
        Setting(
            "carat.guard",
            "search",
            "how a guard finds its region",
            choices=("search", "if-tree", "mpx"),
        ),
        Setting("cost.region_probes", "3", "cycles for one probe of the region list", "count"),
        Setting("cost.guard_compares", "2", "cycles to test an access against two bounds", "count"),
        Setting(
            "cost.tree_branches", "1", "cycles for one predicted branch of an if-tree", "count"
        ),
        Setting("cost.mispredictions", "15", "cycles for a mispredicted branch", "count"),
        Setting("cost.mpx_checks", "1", "cycles for an MPX bounds check", "count"),
        Setting("cost.bounds_loads", "2", "cycles to load an MPX bounds register", "count"),
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.per_object = hardware.settings["carat.regions"] == "allocation"
        self._form = hardware.settings["carat.guard"]
        self._lists: dict[int, RegionList] = defaultdict(RegionList)
        self._domain = 0
        self._depth = 0
        self._regions = self._peak_regions = 0
        self._counts: Counter[str] = Counter()
        self._checks_counted = 0

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        regions = self._lists[domain]
        self._regions -= regions.count
        regions.set(start, end, permission)
        self._regions += regions.count
        self._peak_regions = max(self._peak_regions, self._regions)
        self._update_depth()

    def switch(self, domain: int, accelerator: bool) -> None:
        self._domain = domain
        self._update_depth()

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        start, end, permission = self._lists[self._domain].find(address)
        if permission < access:
            reason = "its region is read-only" if permission else "it is in none of the regions"
            raise Denied(address, size, access, reason)
        if self._form == "if-tree":
            self._counts["mispredictions"] += self._depth > 1
        elif self._form == "mpx":
            self._counts["region_probes"] += self._depth
            self._counts["bounds_loads"] += 1
        return Reach(start, end, repeat=())

    def _update_depth(self) -> None:
        """Every guard between two changes of depth costs the same, so count them together."""
        if (depth := self._lists[self._domain].count.bit_length()) != self._depth:
            self._counts.update(self._uncounted())
            self._checks_counted = self.hardware.guards_executed()
            self._depth = depth

    def _uncounted(self) -> dict[str, int]:
        guards = self.hardware.guards_executed() - self._checks_counted
        if self._form == "mpx":
            return {"mpx_checks": guards}
        steps = "region_probes" if self._form == "search" else "tree_branches"
        return {steps: guards * self._depth, "guard_compares": guards}

    def counters(self) -> dict[str, int]:
        counts = self._counts + Counter(self._uncounted())
        sizes = {"table_bytes": ENTRY_BYTES * self._peak_regions, "regions": self._peak_regions}
        return {"table_refs": counts["region_probes"]} | sizes | dict(sorted(counts.items()))

    def describe(self) -> list[Table]:
        rows: list[tuple[str, ...]] = [
            (str(domain), f"{start:#x}", f"{end:#x}", permission.label)
            for domain, regions in sorted(self._lists.items())
            for start, end, permission in regions.runs()
        ]
        return [Table("Regions", ("process", "start", "end", "permission"), rows)]
