"""Mondrian memory protection: a permission for every word, cached in sidecars and a PLB.

An access tries the sidecar of its address register, then the PLB, and then its domain's table.
"""

from __future__ import annotations

from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Hardware, Table, nonzero, price
from carat_sim.hardware.backend_in_c import BackendInC
from carat_sim.hardware.caches import MAX_ENTRIES, Meters, set_policy
from carat_sim.machine.mechanisms import c
from carat_sim.machine.state import numbers_in

LIMIT = 1 << 32
_TABLES = ("minisst", "vector", "sst")
_ENTRY_KINDS = ("empty", "segment", "vector", "mini-SST", "escape to vector", "translation")
_SHADES = ("········", "▒▒▒RO▒▒▒", "███RW███")
_MOST_RANGES = 256


class Mondrian(BackendInC):
    name = "mmp"
    prefix = "mondrian"
    summary = "Mondrian: word-granular permission tables, a PLB and sidecars"
    unit = "segment"
    granule = 4
    is_per_core = True
    variants = tuple(
        {"mmp.table": table, "mmp.grain": grain}
        for grain in ("coarse", "fine")
        for table in _TABLES
    )
    settings = (
        Setting("mmp.table", "minisst", "the permissions table", choices=_TABLES),
        Setting(
            "mmp.grain",
            "coarse",
            "whole pages, or each heap block as a segment",
            choices=("coarse", "fine"),
        ),
        Setting("mmp.plb_entries", "64", "entries in the PLB; 0 leaves it out", "count"),
        Setting("mmp.plb_wired", "4", "of those, how many the supervisor keeps", "count"),
        Setting("mmp.plb_policy", "random", "its replacement", choices=("random", "fifo", "lru")),
        Setting("mmp.sidecars", "32", "address registers with a sidecar", "count"),
        *price("sidecar_lookups", 0, 1, "a sidecar's bounds check"),
        *price("plb_lookups", 1, 8, "a PLB search"),
        *price("plb_flushes", 20, 8, "telling another core's PLB of a change"),
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        settings, state = hardware.settings, hardware.machine.state
        if hardware.memory_size > LIMIT:
            raise UsageError("mmp's tables cover 32-bit addresses, so --memory can be at most 4G")
        entries = settings.number("mmp.plb_entries")
        self._wired = settings.number("mmp.plb_wired") if entries else 0
        capacity = entries - self._wired
        sidecars = settings.number("mmp.sidecars")
        if entries and capacity < 1:
            raise UsageError("mmp.plb_entries must be more than mmp.plb_wired")
        if max(capacity + self._wired, sidecars) > MAX_ENTRIES:
            raise UsageError(f"mmp.plb_entries and mmp.sidecars can be at most {MAX_ENTRIES}")
        self.per_object = settings["mmp.grain"] == "fine"
        self.translates_segments = settings["mmp.table"] == "minisst"

        self._raw = raw = self.own_state("Mondrian")
        raw.model.kind = _TABLES.index(settings["mmp.table"])
        raw.model.memory = hardware.tables.raw
        raw.sidecar_count = sidecars
        raw.quick_mask = sidecars - 1 if sidecars.bit_count() == 1 else 0
        raw.cores = state.take("MondrianCore", hardware.cores)
        for number, core in enumerate(raw.cores[0 : hardware.cores]):
            core.sidecars = state.take("Segment", sidecars + 1)
            c.plb_init(c.ffi.addressof(core.plb), state.raw, capacity)
            stream = f"plb of core {number}" if number else "plb"
            set_policy(core.plb, hardware.machine, settings["mmp.plb_policy"], stream)
        self.switch(0, accelerator=False)

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        """A log needs whole pages, and low bits that pick a sidecar."""
        sidecars = settings.number("mmp.sidecars")
        are_few = sidecars.bit_count() <= 1 and sidecars <= c.LOGGED_REGISTERS
        return settings["mmp.grain"] == "coarse" and are_few

    def counters(self) -> dict[str, int]:
        raw = self._raw
        domains = (self.call("domain", number) for number in numbers_in(raw.domains))
        return super().counters() | {
            "final_table_bytes": self.hardware.tables.raw.in_use,
            "permitted_bytes": sum(c.supervisor_permitted(each) for each in domains),
            **nonzero({"plb_flushes": raw.plb_flushes}),
            "plb_lookups": raw.plb_lookups if raw.plb.capacity else 0,
            "plb_misses": raw.plb_misses if raw.plb.capacity else 0,
            "seamed_accesses": raw.seamed,
            "sidecar_lookups": raw.checks if raw.sidecar_count else 0,
            "sidecar_misses": raw.plb_lookups if raw.sidecar_count else 0,
        }

    def meters(self) -> Meters:
        fields = {"plb_lookups": "plb_lookups", "sidecar_misses": "plb_lookups"}
        fields |= {"plb_misses": "plb_misses", "seamed_accesses": "seamed"}
        return super().meters() | {n: [c.ffi.addressof(self._raw, f)] for n, f in fields.items()}

    def describe(self) -> list[Table]:
        raw, plb = self._raw, self._raw.plb
        sidecars: list[tuple[str, ...]] = [
            (str(register), _text(raw.sidecars[register]))
            for register in range(raw.sidecar_count)
            if raw.sidecars[register].end
        ]
        entries: list[tuple[str, ...]] = [("supervisor", "wired", "", "")] * self._wired
        for slot in plb.order[0 : plb.count]:
            domain, start = divmod(plb.tags[slot], 1 << 40)
            entry = plb.entries[slot]
            tag = f"{start:#x}-{start | ~plb.masks[slot] % LIMIT:#x}"
            segments = " ".join(map(_text, entry.each[0 : entry.count]))
            entries.append((str(domain), tag, _ENTRY_KINDS[entry.kind], segments))
        return [
            Table("Sidecars", ("register", "segment"), sidecars),
            Table("PLB", ("domain", "tag", "entry", "segments"), entries),
            self._picture(),
        ]

    def _picture(self) -> Table:
        """The paper's Figure 1, as far as its first few hundred ranges."""
        numbers = numbers_in(self._raw.domains)
        domains = [self.call("domain", number) for number in numbers]
        rows = list[tuple[str, ...]]()
        start = 0
        while domains and start < LIMIT and len(rows) < _MOST_RANGES:
            across = [c.supervisor_around(domain, start) for domain in domains]
            end = min(each.end for each in across)
            if any(each.permission for each in across):
                rows.append((f"{start:#x}-{end - 1:#x}", *(_SHADES[s.permission] for s in across)))
            start = end
        columns = ("addresses", *(f"domain {number}" for number in numbers))
        return Table("Domains against addresses", columns, rows)


def _text(segment: Any) -> str:
    permission = ("NONE", "RO", "RW")[segment.permission]
    translation = f", {segment.shift:+#x}" if segment.shift else ""
    return f"<{segment.start:#x}, {segment.end - segment.start:#x}, {permission}{translation}>"
