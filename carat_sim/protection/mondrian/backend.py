"""Mondrian memory protection: a permission for every word, cached in sidecars and a PLB.

An access tries the sidecar of its address register, then the PLB, and then its domain's table.
"""

from __future__ import annotations

from carat_sim.config import Setting
from carat_sim.errors import UsageError
from carat_sim.machine.lines import EMPTY, FirstCache, Line
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Denied
from carat_sim.protection.backend import TABLE_PRICES, Answer, Backend, Hardware, Table, price
from carat_sim.protection.mondrian.entries import WORD_SIZE
from carat_sim.protection.mondrian.multilevel import MiniSstTable, MultilevelTable, VectorTable
from carat_sim.protection.mondrian.plb import Plb
from carat_sim.protection.mondrian.sorted_table import SortedTable
from carat_sim.protection.mondrian.supervisor import LIMIT, UserSegments

_TABLES: dict[str, type[SortedTable] | type[MiniSstTable] | type[VectorTable]] = {
    "minisst": MiniSstTable,
    "vector": VectorTable,
    "sst": SortedTable,
}
_SHADES = ("········", "▒▒▒RO▒▒▒", "███RW███")
_MOST_RANGES = 256


class Mondrian(Backend):
    name = "mmp"
    summary = "Mondrian: word-granular permission tables, a PLB and sidecars"
    granule = WORD_SIZE
    lines_by = "register"
    variants = tuple(
        {"mmp.table": table, "mmp.grain": grain}
        for grain in ("coarse", "fine")
        for table in _TABLES
    )
    settings = (
        Setting("mmp.table", "minisst", "the permissions table", choices=tuple(_TABLES)),
        Setting(
            "mmp.grain",
            "coarse",
            "whole pages, or each heap block as a segment",
            choices=("coarse", "fine"),
        ),
        Setting("mmp.plb_entries", "64", "entries in the PLB", "count", minimum=1),
        Setting("mmp.plb_wired", "4", "of those, how many the supervisor keeps", "count"),
        Setting("mmp.plb_policy", "random", "its replacement", choices=("random", "fifo", "lru")),
        Setting("mmp.sidecars", "32", "address registers with a sidecar", "count"),
        *price("sidecar_lookups", 0, 1, "a sidecar's bounds check"),
        *price("plb_lookups", 1, 8, "a PLB search"),
        *TABLE_PRICES,
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        settings = hardware.settings
        if hardware.memory_size > LIMIT:
            raise UsageError("mmp's tables cover 32-bit addresses, so --memory can be at most 4G")
        self._wired, self._registers = (
            settings.number("mmp.plb_wired"),
            settings.number("mmp.sidecars"),
        )
        if (capacity := settings.number("mmp.plb_entries") - self._wired) < 1:
            raise UsageError("mmp.plb_entries must be more than mmp.plb_wired")
        self.per_object = settings["mmp.grain"] == "fine"
        self.translates_segments = settings["mmp.table"] == "minisst"
        self._plb = Plb(capacity, settings["mmp.plb_policy"], hardware.random("plb"))
        self.first_cache = FirstCache(self._registers or 1)
        self._sidecars = self.first_cache.lines
        if self._registers:
            self.first_cache.behind = self._plb.found
        self._domains: dict[int, tuple[UserSegments, SortedTable | MultilevelTable]] = {}
        self._domain = 0
        self._checks = self._plb_lookups = self._plb_misses = self._seamed = 0

    def _tables(self, domain: int) -> tuple[UserSegments, SortedTable | MultilevelTable]:
        if domain not in self._domains:
            table = _TABLES[self.hardware.settings["mmp.table"]](self.hardware.tables)
            self._domains[domain] = UserSegments(), table
        return self._domains[domain]

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        segments, table = self._tables(domain)
        start, end = segments.set(start, min(end, LIMIT), permission, shift)
        table.update(segments, start, end)
        self._plb.flush(domain, start, end)
        self.first_cache.clear()

    def switch(self, domain: int, accelerator: bool) -> None:
        self._domain = domain
        self._plb.switch()
        self.first_cache.clear()

    def check(self, address: int, size: int, access: Access, register: int) -> Answer:
        self._checks += 1
        line = self._sidecars.get(register := register % self.first_cache.size, EMPTY)
        if address >= line.end or address < line.start:
            line = self._search(address, size, access)
            self._plb_lookups += 1
            if self._registers:
                self._sidecars[register] = line
        if line.last_store < address + size:
            self._check_closely(line, address, size, access)
        return line.answer

    def _check_closely(self, line: Line, address: int, size: int, access: Access) -> None:
        if line.permission < access:
            reason = "the domain has no permission for that word"
            raise Denied(
                address, size, access, "its segment is read-only" if line.permission else reason
            )
        if line.end % WORD_SIZE and line.end < address + size:
            self._seamed += 1

    def _search(self, address: int, size: int, access: Access) -> Line:
        if address >= LIMIT:
            raise Denied(address, size, access, "it is beyond the 32 bits of the tables")
        if not (entry := self._plb.get(self._domain, address)):
            self._plb_misses += 1
            kind, segments = self._tables(self._domain)[1].lookup(address)
            entry = self._plb.fill(self._domain, address, kind, segments)
        return self._plb.segment_at(entry, address)

    def counters(self) -> dict[str, int]:
        hits, reloads = self.first_cache.hits, self.first_cache.reloads
        return super().counters() | {
            "plb_lookups": self._plb_lookups + reloads,
            "plb_misses": self._plb_misses,
            "seamed_accesses": self._seamed,
            "sidecar_lookups": self._checks + hits + reloads if self._registers else 0,
            "sidecar_misses": self._plb_lookups + reloads if self._registers else 0,
        }

    def describe(self) -> list[Table]:
        plb: list[tuple[str, ...]] = [("supervisor", "wired", "", "")] * self._wired
        plb += [
            (
                str(entry.domain),
                f"{entry.start:#x}-{entry.start + entry.size - 1:#x}",
                entry.kind,
                " ".join(map(_text, entry.segments)),
            )
            for entry in self._plb.entries
        ]
        sidecars: list[tuple[str, ...]] = [
            (str(register), _text(each))
            for register, each in sorted(self._sidecars.items())
            if each.end
        ]
        return [
            Table("Sidecars", ("register", "segment"), sidecars),
            Table("PLB", ("domain", "tag", "entry", "segments"), plb),
            self._picture(),
        ]

    def _picture(self) -> Table:
        """The paper's Figure 1, as far as its first few hundred ranges."""
        domains, rows, start = sorted(self._domains.items()), list[tuple[str, ...]](), 0
        while domains and start < LIMIT and len(rows) < _MOST_RANGES:
            across = [segments.around(start) for _, (segments, _) in domains]
            end = min(each.end for each in across)
            if any(each.permission for each in across):
                rows.append((f"{start:#x}-{end - 1:#x}", *(_SHADES[s.permission] for s in across)))
            start = end
        columns = ("addresses", *(f"domain {number}" for number, _ in domains))
        return Table("Domains against addresses", columns, rows)


def _text(line: Line) -> str:
    start, end, permission, shift = line.start, line.end, line.permission, line.shift
    translation = f", {shift:+#x}" * bool(shift)
    return f"<{start:#x}, {end - start:#x}, {('NONE', 'RO', 'RW')[permission]}{translation}>"
