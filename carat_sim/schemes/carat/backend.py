"""CARAT's guards (sections 3 and 4.2): software checks against a sorted list of regions.

The three forms give the same answers at different costs. With `n` regions, and `d` the number of
bits in `n`:

| form    | every guard                   | one that lands in a new region     |
| search  | d probes of the list          |                                    |
| if-tree | d branches, laid out as code  | a mispredicted branch              |
| mpx     | one bounds-check instruction  | d probes, and loading the bounds   |

An if-tree's branches predict the last region, and the one that followed it last time. MPX has
four bounds registers, which hold the last four regions.
"""

from __future__ import annotations

from carat_sim.compiler.optimise import OPTIMISATIONS
from carat_sim.config import Setting, Settings
from carat_sim.hardware.backend import CheckedBy, Hardware, Table, nonzero
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.hardware.caches import Meters
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE

_FORMS = ("search", "if-tree", "mpx")


def _can_go_by_pages(settings: Settings) -> bool:
    """Whether regions are whole pages, and no count depends on which one a guard finds."""
    is_plain_search = settings["carat.guard"] == "search" and settings["cache.model"] == "off"
    return is_plain_search and settings["carat.regions"] != "allocation"


class Carat(BackendInC):
    name = prefix = "carat"
    summary = "Compiler-inserted guards check each access against the kernel's regions"
    unit = "region"
    checked_by = CheckedBy.GUARDS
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
            "whole pages, each heap block on its own, or one writable region around everything",
            choices=("coarse", "allocation", "single"),
        ),
        Setting("carat.opts", "all", "guard optimisations", "subset", OPTIMISATIONS),
        Setting(
            "carat.order",
            "redundant-first",
            "remove redundant guards first, or last as the paper does",
            choices=("redundant-first", "paper"),
        ),
        Setting(
            "carat.aliases",
            "on",
            "hoist a guard whose address the loop loads and cannot change",
            choices=("on", "off"),
        ),
        Setting("carat.optimiser", "", "file.py:function, in place of those", "text"),
        Setting(
            "carat.guard",
            "search",
            "how a guard finds its region",
            choices=_FORMS,
        ),
        Setting("cost.search_steps", "2", "cycles to choose the next region to probe", "count"),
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
        self._raw = raw = self.own_state("Carat")
        raw.form = _FORMS.index(self._form)
        raw.is_single = hardware.settings["carat.regions"] == "single"
        raw.probe_list = c.carat_probe_list
        raw.hint_mask = c.GUARD_HINTS - 1 if self._form == "search" else 0
        if self.per_object:
            raw.hints_by_address = hardware.machine.state.take("Range *", c.ADDRESS_HINTS)
        if _can_go_by_pages(hardware.settings):
            pages = hardware.memory_size // PAGE + 1  # a range may run just past the last
            hardware.machine.cpu.allowed = hardware.machine.state.take("u8", pages)
        self.switch(0, accelerator=False)

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        if _can_go_by_pages(settings):
            return "carat_paged_shortcut"
        shows_probes = settings["cache.model"] == "on" and settings["carat.guard"] == "search"
        return "carat_probing_shortcut" if shows_probes else "carat_shortcut"

    def counters(self) -> dict[str, int]:
        self.call("count_steps")
        raw, guards = self._raw, self._raw.guards_counted
        if self._form == "mpx":
            counts = {"mpx_checks": guards, "bounds_loads": raw.bounds_loads}
            counts["region_probes"] = raw.bounds_probes
        else:
            steps = "region_probes" if self._form == "search" else "tree_branches"
            counts = {steps: raw.steps, "guard_compares": guards}
            counts["mispredictions"] = raw.mispredictions
        searches = raw.bounds_loads if self._form == "mpx" else guards
        counts["search_steps"] = max(counts.get("region_probes", 0) - searches, 0)
        counts["world_stops"] = raw.world_stops
        sizes = {"table_bytes": c.REGION_BYTES * raw.peak, "regions": raw.peak}
        return {"table_refs": counts.get("region_probes", 0)} | sizes | nonzero(counts)

    def meters(self) -> Meters:
        names = "world_stops", "mispredictions", "bounds_loads"
        meters = {name: [c.ffi.addressof(self._raw, name)] for name in names}
        if self._form == "mpx":
            probes = [c.ffi.addressof(self._raw, "bounds_probes")]
            meters |= dict.fromkeys(("region_probes", "search_steps"), probes)
        return meters

    def describe(self) -> list[Table]:
        return [self.regions_table(self._raw.lists)]
